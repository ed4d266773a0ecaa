package labeling_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

var server *fleet.Server

func TestLabeling(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Labeling")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	server = Must(StartFleet(ctx).StartServer(ctx, "workload"))
})
