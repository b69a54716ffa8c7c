"""The spatial stage, which goes past the papers: each voxel is decided with its neighbours and the control."""
