// Expands one level of a breadth-first search over a CSR graph, one work-item per vertex.
// `visited` marks the levels up to this one and stays constant, which filters edges without an atomic or a race.
#define UNREACHED (-1)

__kernel void bfs(__global const int* row_offsets, __global const int* neighbours, __global const uchar* frontier,
                  __global const uchar* visited, __global int* depth, __global uchar* next_frontier, int vertices,
                  int level)
{
    const int vertex = get_global_id(0);
    if (vertex >= vertices || !frontier[vertex]) {
        return;
    }
    const int end = row_offsets[vertex + 1];
    for (int edge = row_offsets[vertex]; edge < end; ++edge) {
        const int target = neighbours[edge];
        if (!visited[target] && atomic_cmpxchg(&depth[target], UNREACHED, level + 1) == UNREACHED) {
            next_frontier[target] = 1;
        }
    }
}
