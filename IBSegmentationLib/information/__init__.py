"""Tables of counts, the information in them, and curves of what each number of segments keeps."""
