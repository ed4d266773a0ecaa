package source_test

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/google/go-containerregistry/pkg/registry"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/davit-dev/davit/internal/fault"
	"github.com/davit-dev/davit/internal/source"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

type pgpKey struct{ *openpgp.Entity }

func newPGPKey() pgpKey {
	return pgpKey{Must(openpgp.NewEntity("Packager", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}))}
}

func (k pgpKey) keyring() []byte {
	var out bytes.Buffer
	Expect(k.Serialize(&out)).To(Succeed())
	return out.Bytes()
}

func (k pgpKey) provenance(archive []byte) []byte {
	var out bytes.Buffer
	signer := Must(clearsign.Encode(&out, k.PrivateKey, nil))
	Must(fmt.Fprintf(signer, "name: app\n\n...\nfiles:\n  app-1.0.0.tgz: %s\n", digest.FromBytes(archive)))
	Expect(signer.Close()).To(Succeed())
	return out.Bytes()
}

var _ = Describe("Provenance", func() {
	var key pgpKey
	archive := app("1.0.0").Archive()
	BeforeEach(func() { key = newPGPKey() })

	fetch := func(archive, provenance, keyring []byte) error {
		repository := newRepository()
		repository.PublishArchive("app", "1.0.0", archive)
		if provenance != nil {
			repository.Put(fleet.ArchivePath("app", "1.0.0")+".prov", provenance)
		}
		r, request := start(source.Options{}), appFrom(repository.URL, "1.0.0")
		Must(r.reader().chart(request)) // an unverified copy in the cache must not count
		request.Keyring = keyring
		_, err := r.reader().chart(request)
		return err
	}

	It("passes with a binary or an armored keyring", func() {
		Expect(fetch(archive, key.provenance(archive), key.keyring())).To(Succeed())
		var armored bytes.Buffer
		writer := Must(armor.Encode(&armored, openpgp.PublicKeyType, nil))
		Must(writer.Write(key.keyring()))
		Expect(writer.Close()).To(Succeed())
		Expect(fetch(archive, key.provenance(archive), bytes.ReplaceAll(armored.Bytes(), []byte("\n"), []byte("\r\n")))).To(Succeed())
	})

	It("fails unless the key signed this very chart", func() {
		older := app("0.9.0").Archive()
		Expect(fetch(archive, nil, key.keyring())).To(failWith(fault.Invalid, "no provenance file"))
		Expect(fetch(archive, []byte("text"), key.keyring())).To(failWith(fault.Invalid, "not a signed message"))
		Expect(fetch(archive, key.provenance(archive), []byte("junk"))).To(failWith(fault.Invalid, "no OpenPGP key"))
		Expect(fetch(archive, newPGPKey().provenance(archive), key.keyring())).To(failWith(fault.Invalid, "not signed by a key"))
		Expect(fetch(archive, key.provenance(older), key.keyring())).To(failWith(fault.Invalid, "for another archive"))
		Expect(fetch(older, key.provenance(older), key.keyring())).To(failWith(fault.Invalid, "holds chart app 0.9.0"))
	})

	It("is read from its layer in a registry", func(ctx SpecContext) {
		s := newStore()
		request := s.request("1.0.0")
		request.Keyring = key.keyring()
		s.push(ctx, "1.0.0", nil, chartLayer(archive))
		Expect(start(source.Options{}).reader().chart(request)).Error().To(MatchError(ContainSubstring("no provenance file")))
		s.push(ctx, "1.0.0", nil, chartLayer(archive), layer{mediaType: "application/vnd.cncf.helm.chart.provenance.v1.prov", data: key.provenance(archive)})
		Expect(start(source.Options{}).reader().chart(request)).To(HaveField("Name", "app"))
	})
})

type cosignKey struct{ *ecdsa.PrivateKey }

func newCosignKey() cosignKey {
	return cosignKey{Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
}

func (k cosignKey) public() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: Must(x509.MarshalPKIXPublicKey(&k.PublicKey))})
}

func (k cosignKey) sign(message []byte) string {
	sum := sha256.Sum256(message)
	return base64.StdEncoding.EncodeToString(Must(ecdsa.SignASN1(rand.Reader, k.PrivateKey, sum[:])))
}

// signer attaches to chart a signature that names claimed.
type signer func(ctx context.Context, s *store, key cosignKey, chart ocispec.Descriptor, claimed digest.Digest)

func signWithTag(ctx context.Context, s *store, key cosignKey, chart ocispec.Descriptor, claimed digest.Digest) {
	payload := fmt.Appendf(nil, `{"critical": {"image": {"docker-manifest-digest": %q}}}`, claimed)
	s.push(ctx, "sha256-"+chart.Digest.Encoded()+".sig", nil, layer{
		mediaType: "application/vnd.dev.cosign.simplesigning.v1+json", data: payload,
		annotations: map[string]string{"dev.cosignproject.cosign/signature": key.sign(payload)},
	})
}

func signWithBundle(predicate string) signer {
	return func(ctx context.Context, s *store, key cosignKey, chart ocispec.Descriptor, claimed digest.Digest) {
		statement := fmt.Appendf(nil, `{"predicateType": %q, "subject": [{"digest": {"sha256": %q}}]}`, predicate, claimed.Encoded())
		signature := key.sign(fmt.Appendf(nil, "DSSEv1 28 application/vnd.in-toto+json %d %s", len(statement), statement))
		s.push(ctx, "", &chart, layer{mediaType: "application/vnd.dev.sigstore.bundle.v0.3+json", data: fmt.Appendf(nil,
			`{"dsseEnvelope": {"payloadType": "application/vnd.in-toto+json", "payload": %q, "signatures": [{"sig": %q}]}}`,
			base64.StdEncoding.EncodeToString(statement), signature)})
	}
}

var _ = DescribeTable("Cosign accepts only the key's signature of this chart", func(ctx SpecContext, sign signer, referrersAPI bool) {
	s, key := newStore(registry.WithReferrersSupport(referrersAPI)), newCosignKey()
	s.SkipReferrersGC = true
	chart := s.push(ctx, "1.0.0", nil, chartLayer(app("1.0.0").Archive()))
	fetch := func() error {
		request := s.request("1.0.0")
		request.CosignKey = key.public()
		_, err := start(source.Options{}).reader().chart(request)
		return err
	}
	unsigned := failWith(fault.Invalid, "no cosign signature")

	Expect(fetch()).To(unsigned)
	sign(ctx, s, newCosignKey(), chart, chart.Digest)
	Expect(fetch()).To(unsigned)
	sign(ctx, s, key, chart, digest.FromString("another chart"))
	Expect(fetch()).To(unsigned)
	signWithBundle("https://cyclonedx.org/bom")(ctx, s, key, chart, chart.Digest)
	Expect(fetch()).To(unsigned)
	sign(ctx, s, key, chart, chart.Digest)
	Expect(fetch()).To(Succeed())
},
	Entry("under its tag", signer(signWithTag), false),
	Entry("as a bundle, through the referrers API", signWithBundle("https://sigstore.dev/cosign/sign/v1"), true),
	Entry("as a bundle, through the referrers tag", signWithBundle("https://sigstore.dev/cosign/sign/v1"), false),
)
