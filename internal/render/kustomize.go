package render

import (
	"context"
	"fmt"
	"path"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/davit-dev/davit/internal/digest"
	"github.com/davit-dev/davit/internal/source"
)

// kustomizeTurn is held during a build. It must be one for the process, because
// Kustomize keeps its schema in package variables and reports through the standard logger.
var kustomizeTurn = make(chan struct{}, 1)

type build struct {
	documents []string
	err       error
}

// Kustomize builds dir, with components added, and returns one YAML document for
// each object. The result is shared and must not be changed. Equal inputs are
// built once. A build sees files and nothing else.
func (c *Cache) Kustomize(ctx context.Context, files source.Files, dir string, components []string) ([]string, error) {
	dir = path.Join("/", dir)
	key := digest.Of(files.Digest, dir, components)
	if cached, found := c.builds.get(key); found {
		return cached.documents, cached.err
	}
	select {
	case kustomizeTurn <- struct{}{}:
		defer func() { <-kustomizeTurn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if cached, found := c.builds.get(key); found {
		return cached.documents, cached.err
	}
	documents, err := runKustomize(newSourceFS(ctx, files, dir, components))
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	size := 0
	for _, document := range documents {
		size += len(document)
	}
	if err != nil {
		size = len(err.Error())
	}
	c.builds.put(key, build{documents, err}, size)
	return documents, err
}

func runKustomize(fs *sourceFS) (documents []string, err error) {
	defer trapFatal()()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kustomize: %v", cause)
		}
		if fs.customSchema {
			openapi.ResetOpenAPI()
		}
		// Kustomize takes some failed reads for "try something else".
		if fs.refusal != nil {
			documents, err = nil, fs.refusal
		}
	}()
	if !fs.hasKustomization(fs.root) {
		return nil, invalidf("no kustomization.yaml at path %q", path.Clean("."+fs.root))
	}
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone
	options.Reorder = krusty.ReorderOptionUnspecified
	resources, err := krusty.MakeKustomizer(options).Run(fs, fs.root)
	if err != nil {
		return nil, err
	}
	for _, resource := range resources.Resources() {
		text, err := resource.AsYAML()
		if err != nil {
			return nil, err
		}
		documents = append(documents, string(text))
	}
	return documents, nil
}
