"""A fit, its cuts and what describes them, on arrays. Nothing here touches the scene or Qt."""
