// Compiled after the user's code. The mangled name of
//     warplab_signature<decltype(warplab_describe(kernel))>
// spells the kernel's parameter types and the sizes of what they point to, even for an `extern "C"` kernel.
template <class T, class = void> struct warplab_pointee { static const long bytes = 0; };
template <class T> struct warplab_pointee<T *, decltype(void(sizeof(T)))> { static const long bytes = sizeof(T); };
template <class Function, long... Bytes> struct warplab_types {};
template <class... P> warplab_types<void(P...), warplab_pointee<P>::bytes...> __host__ __device__ warplab_describe(void (*)(P...));
template <class Types> __device__ char warplab_signature;
