package render

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/davit-dev/davit/internal/render/budget"
	"github.com/davit-dev/davit/internal/source"
)

// sourceFS shows Kustomize a source as a whole file system. As a build learns
// all that it does through ReadFile, that is where it is vetted, metered and cancelled.
type sourceFS struct {
	// The embedded file system is empty, and stands in for what builds do not call.
	filesys.FileSystem

	ctx        context.Context
	files      map[string][]byte
	dirs       map[string]bool
	root       string
	components []string

	reads, bytes int
	customSchema bool
	refusal      error
}

func newSourceFS(ctx context.Context, files source.Files, root string, components []string) *sourceFS {
	s := &sourceFS{
		FileSystem: filesys.MakeFsInMemory(), ctx: ctx, root: root, components: components,
		files: make(map[string][]byte, len(files.List)), dirs: map[string]bool{"/": true},
	}
	for _, file := range files.List {
		name := path.Join("/", file.Path)
		s.files[name] = file.Data
		for dir := path.Dir(name); !s.dirs[dir]; dir = path.Dir(dir) {
			s.dirs[dir] = true
		}
	}
	return s
}

// IsDir implements filesys.FileSystem.
func (s *sourceFS) IsDir(name string) bool { return s.dirs[path.Join("/", name)] }

// Exists implements filesys.FileSystem.
func (s *sourceFS) Exists(name string) bool {
	_, found := s.files[path.Join("/", name)]
	return found || s.IsDir(name)
}

// CleanedAbs implements filesys.FileSystem.
func (s *sourceFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name = path.Join("/", name)
	switch {
	case s.IsDir(name):
		return filesys.ConfirmedDir(name), "", nil
	case s.Exists(name):
		return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), nil
	}
	return "", "", notInSource(name)
}

// ReadFile implements filesys.FileSystem.
func (s *sourceFS) ReadFile(name string) ([]byte, error) {
	name = path.Join("/", name)
	data, found := s.files[name]
	if !found {
		return nil, notInSource(name)
	}
	if s.refusal == nil {
		var err error
		if data, err = s.admit(name, data); err != nil {
			s.refusal = fmt.Errorf("%s: %w", name[1:], err)
		}
	}
	if s.refusal != nil {
		return nil, s.refusal
	}
	return slices.Clone(data), nil
}

func (s *sourceFS) admit(name string, data []byte) ([]byte, error) {
	s.reads++
	s.bytes += len(data)
	if s.reads > MaxKustomizeReads || s.bytes > MaxSourceBytes {
		return nil, budget.Exceededf("a build may read %d files and %d MiB", MaxKustomizeReads, MaxSourceBytes>>20)
	}
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	if err := budget.CheckYAML(string(data)); err != nil {
		return nil, err
	}
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) {
		return s.vetKustomization(path.Dir(name), data)
	}
	return data, nil
}

func (s *sourceFS) hasKustomization(dir string) bool {
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool {
		return s.Exists(path.Join(dir, name))
	})
}

func notInSource(name string) error {
	return fmt.Errorf("%s is not in the source: %w", name, fs.ErrNotExist)
}
