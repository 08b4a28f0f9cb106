"""The reviewer and the model-backed reader, and the ways in which they reach a model."""
