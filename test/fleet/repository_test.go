package fleet_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

func trusting(web *fleet.Web) *http.Transport {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(web.CA)
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
}

var _ = Describe("Chart servers", func() {
	chart := fleet.ConfigMapChart("app", "1.0.0")
	fetch := func(ctx context.Context, r *fleet.Repository, password string) (int, error) {
		request := Must(http.NewRequestWithContext(ctx, http.MethodGet, r.URL+fleet.ArchivePath("app", "1.0.0"), http.NoBody))
		request.SetBasicAuth("user", password)
		reply, err := trusting(r.Web).RoundTrip(request)
		if err != nil {
			return 0, err
		}
		return reply.StatusCode, reply.Body.Close()
	}

	It("serve a chart once it is published, and only with the right credentials", func(ctx SpecContext) {
		r := fleet.NewRepository(fleet.WithTLS(), fleet.WithBasicAuth("user", "right"))
		DeferCleanup(r.Close)
		Expect(fetch(ctx, r, "right")).To(Equal(http.StatusNotFound))
		r.Publish(chart)
		Expect(fetch(ctx, r, "wrong")).To(Equal(http.StatusUnauthorized))
		Expect(fetch(ctx, r, "right")).To(Equal(http.StatusOK))
		Expect(r.Downloads("app", "1.0.0")).To(Equal(1))
	})

	It("stall, and notice a client that gives up", func(ctx SpecContext) {
		r := fleet.NewRepository()
		DeferCleanup(r.Close)
		r.Stall()
		impatient, giveUp := context.WithCancel(ctx)
		defer giveUp()
		result := make(chan error, 1)
		go func() {
			_, err := fetch(impatient, r, "")
			result <- err
		}()
		Eventually(r.Requests).WithArguments(fleet.ArchivePath("app", "1.0.0")).Should(Equal(1))
		Expect(r.OpenConnections()).To(Equal(1))
		giveUp()
		Eventually(result).Should(Receive(MatchError(context.Canceled)))
		Eventually(r.OpenConnections).Should(BeZero())
	})

	It("give an OCI client the chart that was pushed", func() {
		r := fleet.NewRegistry(fleet.WithTLS(), fleet.WithBasicAuth("user", "right"))
		DeferCleanup(r.Close)
		digest := Must(r.PushChart("charts", chart))

		image := Must(remote.Image(Must(name.ParseReference(r.Host+"/charts/app:1.0.0")),
			remote.WithTransport(trusting(r.Web)), remote.WithAuth(&authn.Basic{Username: "user", Password: "right"})))
		Expect(Must(image.Digest()).String()).To(Equal(digest))
		layer := Must(Must(image.Layers())[0].Compressed())
		DeferCleanup(layer.Close)
		Expect(io.ReadAll(layer)).To(Equal(chart.Archive()))
		Expect(r.Downloads("charts", chart)).To(Equal(1))
	})
})
