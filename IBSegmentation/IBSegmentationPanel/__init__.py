"""The panel and the effect. Imports point one way: `views`, `state`, `scene`, `fitting`."""
