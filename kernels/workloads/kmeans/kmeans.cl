// The assignment step of k-means: each point's nearest centroid (the first, in a tie) and its squared distance.
// Points are stored [dims][n], so that reads coalesce. Local memory must hold the centroids, [clusters][dims].
__kernel void kmeans(__global const float* points, __global const float* centroids, __global int* labels,
                     __global float* distances, int n, int dims, int clusters, __local float* cached)
{
    for (int i = get_local_id(0); i < clusters * dims; i += get_local_size(0)) {
        cached[i] = centroids[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int point = get_global_id(0);
    if (point >= n) {
        return;
    }
    int nearest = 0;
    float least = FLT_MAX;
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
