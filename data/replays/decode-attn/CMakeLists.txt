# The benchmark is built only when it is asked for. It measures the ceilings with this processor's vectors.
add_executable(bench-decode-attn EXCLUDE_FROM_ALL bench.cpp)
target_link_libraries(bench-decode-attn PRIVATE ggml)
target_compile_features(bench-decode-attn PRIVATE cxx_std_17)
target_compile_options(bench-decode-attn PRIVATE -march=native)
