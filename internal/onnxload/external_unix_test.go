//go:build linux || darwin

package onnxload_test

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAPipeAsExternalDataIsNotOpened(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "m.onnx"), withExternal(t, "pipe"))
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := readExternal(t, filepath.Join(dir, "m.onnx")); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("got %v", err)
	}
}
