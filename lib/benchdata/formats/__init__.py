"""The output of llama.cpp's tools, a module for each. `scanner` hands each line to the right one."""
