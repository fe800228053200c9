// Expands one level of a breadth-first search over a CSR graph, one thread per vertex.
// `visited` marks the levels up to this one and stays constant, which filters edges without an atomic or a race.
#define UNREACHED (-1)

__global__ void bfs(const int* row_offsets, const int* neighbours, const unsigned char* frontier,
                    const unsigned char* visited, int* depth, unsigned char* next_frontier, int vertices, int level)
{
    const int vertex = blockIdx.x * blockDim.x + threadIdx.x;
    if (vertex >= vertices || !frontier[vertex]) {
        return;
    }
    const int end = row_offsets[vertex + 1];
    for (int edge = row_offsets[vertex]; edge < end; ++edge) {
        const int target = neighbours[edge];
        if (!visited[target] && atomicCAS(&depth[target], UNREACHED, level + 1) == UNREACHED) {
            next_frontier[target] = 1;
        }
    }
}
