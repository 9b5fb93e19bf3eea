// What a random kernel and its driver agree on.

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long i64;
typedef unsigned long u64;
typedef _Float16 f16;
typedef float f32;
typedef double f64;

// The last wave of each workgroup is partial.
enum : u32 { GROUPS = 4, GROUP_SIZE = 100, ITEMS = GROUPS * GROUP_SIZE, INPUTS = 1024 };

// A vector may start at the last input.
template <class T> struct Column { T values[INPUTS + 16]; };
struct Inputs : Column<u8>, Column<u16>, Column<u32>, Column<u64>, Column<f16>, Column<f32>, Column<f64> {};
