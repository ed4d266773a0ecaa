package source_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/davit-dev/davit/internal/fault"
	"github.com/davit-dev/davit/internal/source"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

// headersOnly returns an archive whose files have no content, whatever size they claim.
func headersOnly(headers ...tar.Header) []byte {
	var out bytes.Buffer
	zip := Must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	archive := tar.NewWriter(zip)
	for _, header := range headers {
		Expect(archive.WriteHeader(&header)).To(Succeed())
	}
	Expect(zip.Close()).To(Succeed())
	return out.Bytes()
}

var _ = Describe("Unpacking", func() {
	It("keeps regular files only, sorted and with clean paths", func() {
		files := Must(source.Unpack(headersOnly(
			tar.Header{Name: "./", Typeflag: tar.TypeDir},
			tar.Header{Name: `z\windows.yaml`},
			tar.Header{Name: "./a//b.yaml"},
			tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "a/b.yaml"},
		)))
		Expect(files.List).To(HaveExactElements(HaveField("Path", "a/b.yaml"), HaveField("Path", "z/windows.yaml")))
	})

	DescribeTable("refuses", func(want string, count int, header tar.Header) {
		Expect(source.Unpack(headersOnly(slices.Repeat([]tar.Header{header}, count)...))).Error().To(failWith(fault.Invalid, want))
	},
		Entry("a path that climbs", "outside the archive", 1, tar.Header{Name: "a/../../b"}),
		Entry("an absolute path", "outside the archive", 1, tar.Header{Name: "/b"}),
		Entry("too many bytes", "limit of 128 MiB", 1, tar.Header{Name: "a", Size: source.MaxUnpackedBytes + 1}),
		Entry("too many entries", "limit of 50000 entries", source.MaxFiles+1, tar.Header{Name: "a"}),
	)

	It("gives a folder a digest that only its own files change", func() {
		under := func(dir, inside, outside string) (source.Files, error) {
			return Must(source.Unpack(fleet.TarGz(map[string][]byte{"app/a": []byte(inside), "apple/b": []byte(outside)}))).Under(dir)
		}
		folder := Must(under("./app/", "1", "1"))
		Expect(folder.List).To(HaveExactElements(source.File{Path: "a", Data: []byte("1")}))
		Expect(under("/app", "1", "2")).To(Equal(folder))
		Expect(under("app/a", "1", "2")).To(Equal(folder))
		Expect(under("app", "2", "1")).NotTo(HaveField("Digest", folder.Digest))
		Expect(under("", "1", "1")).To(HaveField("List", HaveLen(2)))
		Expect(under("ap", "1", "1")).Error().To(failWith(fault.Invalid, `path "ap" is not in the source`))
	})
})

func FuzzUnpack(f *testing.F) {
	var plain bytes.Buffer
	if err := tar.NewWriter(&plain).WriteHeader(&tar.Header{Name: "a/./b.yaml"}); err != nil {
		f.Fatal(err)
	}
	f.Add(plain.Bytes())
	// The input is compressed here, or gzip's checksum would turn away nearly every mutation.
	f.Fuzz(func(t *testing.T, archive []byte) {
		g := NewWithT(t)
		var packed bytes.Buffer
		zip := gzip.NewWriter(&packed)
		g.Expect(zip.Write(archive)).To(Equal(len(archive)))
		g.Expect(zip.Close()).To(Succeed())
		files, err := source.Unpack(packed.Bytes())
		if err != nil {
			g.Expect(fault.ClassOf(err)).To(Equal(fault.Invalid))
			return
		}
		for _, file := range files.List {
			g.Expect(fs.ValidPath(strings.ToValidUTF8(file.Path, "?"))).To(BeTrue(), file.Path)
		}
	})
}
