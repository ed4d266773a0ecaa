package fleet

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const indexPath = "/index.yaml"

// Repository is a Helm chart repository, which can serve other files too. It needs no Fleet.
type Repository struct {
	*Web

	mu        sync.Mutex
	files     map[string][]byte
	entries   map[string]map[string]string // Lines of the index, by chart and version.
	padding   []byte
	downloads map[string]int
}

// NewRepository starts an empty repository. Close it after use.
func NewRepository(opts ...WebOption) *Repository {
	r := &Repository{files: map[string][]byte{}, entries: map[string]map[string]string{}, downloads: map[string]int{}}
	r.writeIndex()
	r.Web = newWeb(http.HandlerFunc(r.serve), opts...)
	return r
}

func (r *Repository) serve(out http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	data, found := r.files[request.URL.Path]
	if found && request.Method == http.MethodGet {
		r.downloads[request.URL.Path]++
	}
	r.mu.Unlock()
	if !found {
		http.NotFound(out, request)
		return
	}
	http.ServeContent(out, request, request.URL.Path, time.Time{}, bytes.NewReader(data))
}

// Publish adds charts, or replaces those of the same name and version.
func (r *Repository) Publish(charts ...Chart) {
	for _, chart := range charts {
		r.PublishArchive(chart.Name, chart.Version, chart.Archive())
	}
}

// PublishArchive lists any bytes as a chart.
func (r *Repository) PublishArchive(name, version string, archive []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries[name] == nil {
		r.entries[name] = map[string]string{}
	}
	r.entries[name][version] = indexEntry(name, version, archive)
	r.files[ArchivePath(name, version)] = archive
	r.writeIndex()
}

// PadIndex makes the index about size bytes larger, with charts that have no archive.
func (r *Repository) PadIndex(size int) {
	var padding bytes.Buffer
	for i := 0; padding.Len() < size; i++ {
		name := fmt.Sprintf("padding-%d", i)
		fmt.Fprintf(&padding, "  %s:\n", name)
		for patch := range 50 {
			version := fmt.Sprintf("1.0.%d", patch)
			// Each has a digest of its own, as in a real index.
			padding.WriteString(indexEntry(name, version, []byte(name+version)))
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.padding = padding.Bytes()
	r.writeIndex()
}

// Put serves data at a path that starts with a slash, and returns its URL. It can replace
// an archive, or the index until the next change to the charts.
func (r *Repository) Put(path string, data []byte) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files[path] = data
	return r.URL + path
}

// Downloads counts how often a chart's archive was served.
func (r *Repository) Downloads(name, version string) int { return r.served(ArchivePath(name, version)) }

// IndexDownloads counts how often the index was served.
func (r *Repository) IndexDownloads() int { return r.served(indexPath) }

func (r *Repository) served(path string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.downloads[path]
}

// ArchivePath returns the path at which a repository serves a chart.
func ArchivePath(name, version string) string { return "/charts/" + name + "-" + version + ".tgz" }

func indexEntry(name, version string, archive []byte) string {
	return fmt.Sprintf("  - apiVersion: v2\n    digest: \"%x\"\n    name: %q\n    urls:\n    - %q\n    version: %q\n",
		sha256.Sum256(archive), name, strings.TrimPrefix(ArchivePath(name, version), "/"), version)
}

func (r *Repository) writeIndex() {
	entries := bytes.NewBuffer(slices.Clone(r.padding))
	for _, name := range slices.Sorted(maps.Keys(r.entries)) {
		if len(r.entries[name]) > 0 {
			fmt.Fprintf(entries, "  %s:\n", name)
		}
		for _, version := range slices.Sorted(maps.Keys(r.entries[name])) {
			entries.WriteString(r.entries[name][version])
		}
	}
	if entries.Len() == 0 {
		entries.WriteString("  {}\n")
	}
	r.files[indexPath] = append([]byte("apiVersion: v1\nentries:\n"), entries.Bytes()...)
}
