"""Build and launch real llama.cpp programs, make models for them, and replay the five experiments."""
