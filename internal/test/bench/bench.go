// Package bench measures the real binaries under the Lambda Runtime
// Interface Emulator. CPU and memory are read from each function's own process,
// and calls are counted on the wire, so no emulator's work is in them.
// Waiting in queues is measured in local mode instead: see live.
package bench

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
)

var benchmarks = map[string]func(context.Context, *rig) error{
	"credits": credits, "receiver": receiver, "cost": cost, "burst": burst, "reconcile": reconcile,
	"signup": signUps, "storm": storm, "notify": notifications, "growth": growth, "daily": daily, "spends": spends, "hangs": hangs, "bulk": bulk, "refusals": refusals, "success": successPages, "sandbox": sandbox,
}

// Headline names the benchmarks that give the first table of docs/performance.md, in under five minutes.
func Headline() []string {
	return []string{"signup", "hangs", "bulk", "spends", "growth", "daily", "cost"}
}

// Names lists the benchmarks.
func Names() []string { return slices.Sorted(maps.Keys(benchmarks)) }

// Run builds the binaries as sam build would, but for this machine, and runs the named benchmarks or all.
func Run(ctx context.Context, out io.Writer, scale int, names []string) error {
	dir, err := os.MkdirTemp("", "paidup-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	build := exec.CommandContext(ctx, "go", "build", "-o", dir+"/", "./functions/...", "./internal/test/bench/cmd/floor")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the functions: %w\n%s", err, output)
	}
	if len(names) == 0 {
		names = Names()
	}
	for _, name := range names {
		benchmark, known := benchmarks[name]
		if !known {
			return fmt.Errorf("there is no benchmark called %q", name)
		}
		r := &rig{binaries: dir, out: out, scale: max(scale, 1)}
		r.printf("== %s", name)
		if err := r.with(ctx, benchmark); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func megabytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }
