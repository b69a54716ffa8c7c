"""What a preview and an Apply put into the MRML scene, and the way back."""
