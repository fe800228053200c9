// Compiled after the user's code. The mangled name of
//     warplab_signature<decltype(warplab_describe(kernel))>
// spells the kernel's parameter types and the sizes of what they point to, even for an `extern "C"` kernel.
// The user's macros are in force, and T is a common one.
template <class warplab_T, class = void> struct warplab_pointee { static const long bytes = 0; };
template <class warplab_T> struct warplab_pointee<warplab_T *, decltype(void(sizeof(warplab_T)))> { static const long bytes = sizeof(warplab_T); };
template <class Function, long... Bytes> struct warplab_types {};
template <class... warplab_P> warplab_types<void(warplab_P...), warplab_pointee<warplab_P>::bytes...> __host__ __device__ warplab_describe(void (*)(warplab_P...));
template <class Types> __device__ char warplab_signature;
