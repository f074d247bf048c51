package manifest

// Text returns a file's content as UTF-8 with LF line ends, however it was saved.
func (f File) Text(data []byte) ([]byte, Findings) { return toUTF8(f.Name, data) }
