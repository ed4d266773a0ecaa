package source_test

import (
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/davit-dev/davit/internal/fault"
	"github.com/davit-dev/davit/internal/source"
	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

func hostOf(url string) string {
	_, host, _ := strings.Cut(url, "://")
	return host
}

func indexFor(url string) string {
	return fmt.Sprintf("entries: {app: [{version: 1.0.0, urls: [%q]}]}", url)
}

var _ = Describe("Access", func() {
	login := source.Access{Username: "me", Password: "hunter2"}

	It("is part of the cache key", func() {
		repository := newRepository(fleet.WithTLS(), fleet.WithBasicAuth("me", "hunter2"))
		repository.Publish(app("1.0.0"))
		r := start(source.Options{})
		with := func(access source.Access) error {
			request := appFrom(repository.URL, "1.0.0")
			request.Access = access
			_, err := r.reader().chart(request)
			return err
		}
		Expect(with(source.Access{Username: "me", Password: "hunter2", CA: repository.CA})).To(Succeed())
		Expect(with(source.Access{Username: "me", Password: "wrong", CA: repository.CA})).To(MatchError(ContainSubstring("401")))
		Expect(with(login)).To(MatchError(ContainSubstring("unknown authority")))
		Expect(with(source.Access{CA: []byte("junk")})).To(failWith(fault.Invalid, "no PEM certificate"))
		Expect(with(source.Access{Username: "me", Password: "hunter2", InsecureSkipTLSVerify: true})).To(Succeed())
		Expect(with(source.Access{Username: "me", Password: "hunter2", CA: repository.CA, Tenant: "other"})).To(Succeed())
		Expect(repository.Downloads("app", "1.0.0")).To(Equal(3))
	})

	DescribeTableSubtree("to a second host", func(redirect bool) {
		var request source.ChartRequest
		var headers chan http.Header
		BeforeEach(func() {
			headers = make(chan http.Header, 1)
			other := serve(func(out http.ResponseWriter, in *http.Request) {
				headers <- in.Header
				_, _ = out.Write(app("1.0.0").Archive())
			})
			home := serve(func(out http.ResponseWriter, in *http.Request) {
				switch _, password, _ := in.BasicAuth(); {
				case password != login.Password:
					out.WriteHeader(http.StatusUnauthorized)
				case in.URL.Path == "/stable/app.tgz":
					http.Redirect(out, in, other.URL, http.StatusFound)
				case redirect:
					_, _ = fmt.Fprint(out, indexFor("app.tgz"))
				default:
					_, _ = fmt.Fprint(out, indexFor(other.URL))
				}
			})
			request = appFrom(home.URL+"/stable", "1.0.0")
			request.Access = login
		})

		It("carries no credentials", func() {
			Must(start(source.Options{}).reader().chart(request))
			Expect(headers).To(Receive(Not(Or(HaveKey("Authorization"), HaveKey("Referer")))))
		})
		It("carries them when asked to", func() {
			request.PassCredentialsAll = true
			Must(start(source.Options{}).reader().chart(request))
			Expect(headers).To(Receive(HaveKey("Authorization")))
		})
		It("needs that host to be allowed", func() {
			home := strings.TrimSuffix(hostOf(request.RepositoryURL), "/stable")
			Expect(start(source.Options{AllowedHosts: []string{home}}).reader().chart(request)).Error().To(failWith(fault.Invalid, "not among the allowed"))
			Expect(headers).NotTo(Receive())
		})
	}, Entry("named in the index", false), Entry("by a redirect", true))

	It("keeps a repository's query for its relative URLs", func() {
		server := serve(func(out http.ResponseWriter, in *http.Request) {
			switch in.URL.String() {
			case "/a/index.yaml?sig=1":
				_, _ = fmt.Fprint(out, indexFor("../b/app.tgz"))
			case "/b/app.tgz?sig=1":
				_, _ = out.Write(app("1.0.0").Archive())
			default:
				http.NotFound(out, in)
			}
		})
		Expect(start(source.Options{}).reader().chart(appFrom(server.URL+"/a/?sig=1", "1.0.0"))).To(HaveField("Name", "app"))
	})

	DescribeTable("never shows in an error", func(scheme string, handler http.HandlerFunc) {
		host := hostOf(serve(handler).URL)
		follower := start(source.Options{}).reader()
		request := source.FilesRequest{URL: scheme + "://me:hunter2@" + host + "/a?sig=hunter3", Access: source.Access{PlainHTTP: true}}
		Expect(follower.files(request)).Error().To(MatchError(Not(ContainSubstring("hunter"))))
	},
		Entry("of a broken URL", "ht tp", http.NotFound),
		Entry("of a refusal", "http", http.NotFound),
		Entry("of a dropped connection", "http", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
		Entry("of a broken redirect", "http", func(out http.ResponseWriter, _ *http.Request) {
			out.Header().Set("Location", "/%zz?sig=hunter4")
			out.WriteHeader(http.StatusFound)
		}),
		Entry("of endless redirects", "http", func(out http.ResponseWriter, in *http.Request) {
			http.Redirect(out, in, "/b?sig=hunter4", http.StatusFound)
		}),
		Entry("of a registry that echoes", "oci", func(out http.ResponseWriter, _ *http.Request) {
			http.Error(out, `{"errors": [{"code": "DENIED", "message": "bad token hunter5"}]}`, http.StatusForbidden)
		}),
	)
})
