// The assignment step of k-means: each point's nearest centroid (the first, in a tie) and its squared distance.
// Points are stored [dims][n], so that reads coalesce. Shared memory must hold the centroids, [clusters][dims].
#define LARGEST_FLOAT 3.402823466e+38f

__global__ void kmeans(const float* points, const float* centroids, int* labels, float* distances, int n, int dims,
                       int clusters)
{
    extern __shared__ float cached[];
    for (int i = threadIdx.x; i < clusters * dims; i += blockDim.x) {
        cached[i] = centroids[i];
    }
    __syncthreads();

    const int point = blockIdx.x * blockDim.x + threadIdx.x;
    if (point >= n) {
        return;
    }
    int nearest = 0;
    float least = LARGEST_FLOAT;
    for (int cluster = 0; cluster < clusters; ++cluster) {
        float squared = 0.0f;
        for (int d = 0; d < dims; ++d) {
            const float difference = points[(size_t)d * n + point] - cached[cluster * dims + d];
            squared += difference * difference;
        }
        if (squared < least) {
            least = squared;
            nearest = cluster;
        }
    }
    labels[point] = nearest;
    distances[point] = least;
}
