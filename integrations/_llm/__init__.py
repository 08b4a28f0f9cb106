"""The model-backed reader: what a model is asked, how it is reached, and how its answer becomes claims."""
