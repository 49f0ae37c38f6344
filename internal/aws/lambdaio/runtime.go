package lambdaio

import (
	"log/slog"
	"os"
	"time"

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
	return Runtime{Settings: settings, Log: log, Metrics: metric.EMF(os.Stdout, settings.Stack, time.Now)}
}
