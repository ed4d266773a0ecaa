package fleet_test

import (
	"net"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/davit-dev/davit/test/fleet"
	. "github.com/davit-dev/davit/test/scene"
)

var _ = It("A free address is given out once, and can be listened on", func(ctx SpecContext) {
	// Among this many ports that were merely closed again, some would come twice.
	const count = 400
	addresses := map[string]bool{}
	for range count {
		addresses[Must(fleet.FreeAddress(ctx))] = true
	}
	Expect(addresses).To(HaveLen(count))
	for address := range addresses {
		Expect(Must(new(net.ListenConfig).Listen(ctx, "tcp", address)).Close()).To(Succeed())
	}
})
