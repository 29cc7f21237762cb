package onnxload

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	slashpath "path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"memplan/internal/base/diag"
	"memplan/internal/ir"
	"memplan/internal/onnxload/wire"
)

// externalRef is a tensor's external_data, as written.
type externalRef struct{ location, offset, length string }

func (ref *externalRef) readEntry(r *wire.Reader, s wire.Span) {
	key, stored := keyAndValue(r, s)
	value := r.Text(stored)
	switch key {
	case "location":
		ref.location = value
	case "offset":
		ref.offset = value
	case "length":
		ref.length = value
	}
}

// region returns nil if the reference names no place.
func (ref *externalRef) region() *ir.Region {
	offset, err := strconv.ParseInt(cmp.Or(ref.offset, "0"), 10, 64)
	if err != nil || offset < 0 || ref.location == "" {
		return nil
	}
	return &ir.Region{File: slashpath.Clean(withSlashes(ref.location)), Offset: offset}
}

// withSlashes makes a location the POSIX path that it should be: exporters on Windows write backslashes.
func withSlashes(location string) string { return strings.ReplaceAll(location, `\`, "/") }

// folder is where a model's external data may lie.
type folder struct {
	dir   string // "" if there is none
	model string // the model's own path, if it has one
}

func folderOf(model string) folder {
	// Split, unlike Dir, leaves "link/.." for the system to resolve.
	dir, _ := filepath.Split(model)
	return folder{dir: cmp.Or(dir, "."), model: model}
}

func (f folder) read(ref externalRef, size int64) ([]byte, error) {
	data, err := f.readAt(ref, size)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("it is not in the model's folder")
	}
	if err != nil {
		return nil, fmt.Errorf(`the external data file "%s" is needed, but %w`, ref.location, diag.WithoutPath(err))
	}
	return data, nil
}

func (f folder) readAt(ref externalRef, size int64) ([]byte, error) {
	offset, err := strconv.ParseInt(cmp.Or(ref.offset, "0"), 10, 64)
	if err != nil || offset < 0 {
		return nil, fmt.Errorf("the offset %q is not a number of bytes", ref.offset)
	}
	if length, err := strconv.ParseInt(cmp.Or(ref.length, "0"), 10, 64); err != nil || length != 0 && length != size {
		return nil, fmt.Errorf("the length %q is not the %d bytes that the shape needs", ref.length, size)
	}
	path, err := f.resolve(ref.location)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // opening a pipe would wait for a writer
		return nil, errors.New("it is not a regular file")
	case info.Size()-offset < size:
		return nil, fmt.Errorf("it is cut short: it has %d bytes, and %d are needed from byte %d", info.Size(), size, offset)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	if isLFSPointer(file) {
		return nil, errors.New("it is a Git LFS pointer; run `git lfs pull` to fetch it")
	}
	data := make([]byte, size)
	_, err = file.ReadAt(data, offset)
	return data, err
}

// isLFSPointer keeps a pointer's text from being taken for a small tensor's elements.
func isLFSPointer(file *os.File) bool {
	head := make([]byte, len(lfsMark))
	n, _ := file.ReadAt(head, 0)
	return string(head[:n]) == lfsMark
}

// resolve returns the real path of a location, if that lies where a model's data may.
func (f folder) resolve(location string) (string, error) {
	slashed := withSlashes(location)
	hasDrive := len(slashed) > 2 && slashed[1:3] == ":/"
	switch {
	case hasDrive || !filepath.IsLocal(filepath.FromSlash(slashed)) || slices.Contains(strings.Split(slashed, "/"), ".."):
		return "", errors.New("a location that is empty, is absolute or holds '..' is not followed")
	case f.dir == "":
		return "", errors.New("a model that comes through a pipe has no folder; give the model's path")
	}
	dir, err := realPath(f.dir)
	if err != nil {
		return "", err
	}
	path, err := realPath(filepath.Join(dir, filepath.FromSlash(slashed)))
	if err != nil {
		return "", err
	}
	for _, root := range f.roots(dir) {
		if inside, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(inside) {
			return path, nil
		}
	}
	return "", errors.New("it is a link that leads out of the model's folder")
}

// roots lists where links may lead: the folder, the one in which a linked model really lies, and the
// blobs beside the snapshots of a Hugging Face cache.
func (f folder) roots(dir string) []string {
	roots := []string{dir}
	if model, err := realPath(f.model); f.model != "" && err == nil {
		roots = append(roots, filepath.Dir(model))
	}
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		if filepath.Base(parent) == "snapshots" {
			roots = append(roots, filepath.Join(filepath.Dir(parent), "blobs"))
		}
	}
	return roots
}

func realPath(path string) (string, error) {
	if !filepath.IsAbs(path) {
		if workDir, err := os.Getwd(); err == nil && filepath.VolumeName(path) == "" {
			path = workDir + string(filepath.Separator) + path
		}
	}
	return filepath.EvalSymlinks(path)
}
