"""What goes wrong only once a model is moved to a GPU or trained."""
