package lambdaio

import (
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/aws/aws-lambda-go/lambdacontext"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/ops/metric"
)

// Runtime is what every function starts from.
type Runtime struct {
	Settings config.Settings
	Log      *slog.Logger
	Metrics  metric.Sink
}

// Init reads the function's settings, and exits with the reason if they are wrong.
func Init() Runtime {
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	settings, err := config.FromEnv(os.Getenv)
	if err != nil {
		log.Error("the function is misconfigured", "error", err)
		os.Exit(1)
	}
	// Go would let the heap reach twice what is live, whatever the function has. The last third is for the program itself.
	if size := int64(lambdacontext.MemoryLimitInMB) << 20; size > 0 {
		debug.SetMemoryLimit(size * 2 / 3)
	}
	return Runtime{Settings: settings, Log: log, Metrics: metric.EMF(os.Stdout, settings.Stack, time.Now)}
}
