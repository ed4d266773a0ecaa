// Command manager runs Davit's controllers against the management cluster that
// KUBECONFIG, --kubeconfig or the Pod's ServiceAccount names.
package main

import (
	"flag"
	"fmt"
	"os"

	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/davit-dev/davit/internal/manager"
)

func main() {
	var options manager.Options
	var logging zap.Options
	options.Bind(flag.CommandLine)
	logging.BindFlags(flag.CommandLine)
	flag.Parse()
	if err := refuseArguments(flag.CommandLine); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}

	log := zap.New(zap.UseFlagOptions(&logging))
	ctrl.SetLogger(log)
	klog.SetLogger(log)

	config, err := ctrl.GetConfig()
	if err == nil {
		err = manager.Run(ctrl.LoggerInto(ctrl.SetupSignalHandler(), log), config, options)
	}
	if err != nil {
		log.Error(err, "The manager stopped")
		os.Exit(1)
	}
}

// refuseArguments catches "--leader-elect false": parsing stops at the value, and every later flag would be ignored.
func refuseArguments(flags *flag.FlagSet) error {
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; write a switch as --name or --name=false", flags.Arg(0))
	}
	return nil
}
