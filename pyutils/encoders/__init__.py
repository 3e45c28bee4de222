"""From tiles to embeddings: recipes, weights, inference, and features made elsewhere."""
