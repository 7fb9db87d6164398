"""Low-rank adaptation and quantisation of a layer's main weight."""
