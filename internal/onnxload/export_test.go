package onnxload

import (
	"bytes"
	"io"
)

type countingReader struct {
	io.ReaderAt
	read int
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.read += len(p)
	return c.ReaderAt.ReadAt(p, offset)
}

// BytesRead returns how much of a model is read to load it.
func BytesRead(data []byte) (int, error) {
	src := &countingReader{ReaderAt: bytes.NewReader(data)}
	_, err := load(&File{src: src, size: int64(len(data))})
	return src.read, err
}
