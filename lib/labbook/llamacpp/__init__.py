"""Launch real llama.cpp programs, and make a model for them."""
