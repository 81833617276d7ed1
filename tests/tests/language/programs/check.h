// Each program defines TEST, whose checks count themselves in report[0] and list the lines that fail after it.
#define TEST kernel void test(global int *report, global uchar *scratch)
#define CHECK(...) (report[0]++, (__VA_ARGS__) ? (void)0 : (void)(report[2 + report[1]++] = __LINE__))
#define SAME(a, ...) CHECK(all((a) == (__VA_ARGS__)))
#define HAS_TYPE(value, T) CHECK(_Generic((value), T: 1, default: 0))

// V(x) is x. With OPAQUE the compiler cannot know that, so the same check covers folding and generated code.
#ifdef OPAQUE
#define V(...) ({ volatile __typeof__(__VA_ARGS__) hidden = (__VA_ARGS__); hidden; })
#else
#define V(...) (__VA_ARGS__)
#endif
