package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/folder"
)

// sandboxRuns is how many times the short measures are taken.
const sandboxRuns = 7

// sandboxRun is what one paidup dev process took.
type sandboxRun struct {
	ready, year time.Duration
	peakBytes   int64
}

// sandbox measures the real paidup command from outside, as a user's test drives it.
func sandbox(ctx context.Context, r *rig) error {
	paidup := filepath.Join(r.binaries, "paidup")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", paidup, "./cmd/paidup").CombinedOutput(); err != nil {
		return fmt.Errorf("build paidup: %w\n%s", err, output)
	}
	var readies, years []time.Duration
	for range sandboxRuns {
		run, err := liveAYear(ctx, paidup, r.Settings.NotifyURL, 1)
		if err != nil {
			return err
		}
		readies, years = append(readies, run.ready), append(years, run.year)
	}
	slices.Sort(readies)
	slices.Sort(years)
	one := years[sandboxRuns/2]
	r.printf("dev --empty to ready: %v, the median of %d", readies[sandboxRuns/2].Round(time.Millisecond), sandboxRuns)
	r.printf("buy, then a year of monthly renewals: %v, the median of %d", one.Round(time.Millisecond), sandboxRuns)
	for _, customers := range []int{100, 1000 * r.scale} {
		run, err := liveAYear(ctx, paidup, r.Settings.NotifyURL, customers)
		if err != nil {
			return err
		}
		each := run.year / time.Duration(customers)
		r.printf("the same for %d customers: %v, which is %v each and %.2f times linear; peak memory %.0f MB",
			customers, run.year.Round(time.Millisecond), each.Round(100*time.Microsecond), float64(each)/float64(one), megabytes(run.peakBytes))
	}
	return reopenAYear(ctx, r, paidup)
}

// devProcess is where a running paidup dev answers.
type devProcess struct {
	URL string `json:"url"`
	Key string `json:"api_key"`
	cmd *exec.Cmd
}

func startDev(ctx context.Context, paidup string, flags ...string) (dev devProcess, err error) {
	dev.cmd = exec.CommandContext(ctx, paidup, append([]string{"dev", "--empty", "--json", "--listen", "127.0.0.1:0"}, flags...)...)
	dev.cmd.Env, dev.cmd.Stderr = []string{"AWS_EC2_METADATA_DISABLED=true"}, os.Stderr
	stdout, err := dev.cmd.StdoutPipe()
	if err != nil {
		return dev, err
	}
	if err := dev.cmd.Start(); err != nil {
		return dev, err
	}
	if err := json.NewDecoder(stdout).Decode(&dev); err != nil {
		dev.kill()
		return dev, fmt.Errorf("start paidup dev: %w", err)
	}
	return dev, nil
}

// kill ends the process, and returns its peak memory and the processor time that it took.
func (d devProcess) kill() (peakBytes int64, cpu time.Duration) {
	_ = d.cmd.Process.Kill()
	_ = d.cmd.Wait() // It says only that it was killed.
	if usage, ok := d.cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		peakBytes = usage.Maxrss << 10
	}
	return peakBytes, d.cmd.ProcessState.UserTime() + d.cmd.ProcessState.SystemTime()
}

// reopenAYear measures how long a data folder that holds a year of 1,000 customers takes to open.
func reopenAYear(ctx context.Context, r *rig, paidup string) error {
	dir, customers := filepath.Join(r.binaries, "data"), 1000*r.scale
	run, err := liveAYear(ctx, paidup, r.Settings.NotifyURL, customers, "--data", dir)
	if err != nil {
		return err
	}
	var readies, cpus []time.Duration
	for range sandboxRuns {
		began := time.Now()
		dev, err := startDev(ctx, paidup, "--data", dir)
		if err != nil {
			return err
		}
		readies = append(readies, time.Since(began))
		answer, err := dev.call(ctx, http.MethodGet, "/v1/entitlements?account="+accountID(customers-1), "")
		_, cpu := dev.kill()
		if cpus = append(cpus, cpu); err != nil || !strings.Contains(answer, `"export"`) {
			return errors.Join(fmt.Errorf("after a restart, an account has %s", answer), err)
		}
	}
	file, err := os.Stat(filepath.Join(dir, folder.DataFile))
	if err != nil {
		return err
	}
	slices.Sort(readies)
	slices.Sort(cpus)
	r.printf("with --data: %v, and %.0f MB on disk; it opens again in %v, with %v of processor time, the medians of %d", run.year.Round(time.Millisecond),
		megabytes(file.Size()), readies[sandboxRuns/2].Round(time.Millisecond), cpus[sandboxRuns/2].Round(time.Millisecond), sandboxRuns)
	return nil
}

// liveAYear starts a sandbox, has some customers subscribe, and advances a year.
func liveAYear(ctx context.Context, paidup, notifyURL string, customers int, flags ...string) (run sandboxRun, err error) {
	began := time.Now()
	dev, err := startDev(ctx, paidup, append(flags, "--notify-url", notifyURL)...)
	if err != nil {
		return run, err
	}
	defer func() { run.peakBytes, _ = dev.kill() }()
	run.ready, began = time.Since(began), time.Now()

	for n := range customers {
		if _, err := dev.call(ctx, http.MethodPost, "/sandbox/buy", fmt.Sprintf(`{"account": %q, "plan": "pro"}`, accountID(n))); err != nil {
			return run, err
		}
		// Each buys at a time of its own, so that no two renewals share a step of the clock.
		if _, err := dev.call(ctx, http.MethodPost, "/sandbox/advance", `{"by": "10m"}`); err != nil {
			return run, err
		}
	}
	if _, err := dev.call(ctx, http.MethodPost, "/sandbox/advance", `{"by": "1y"}`); err != nil {
		return run, err
	}
	run.year = time.Since(began)

	for n := range customers {
		if answer, err := dev.call(ctx, http.MethodGet, "/v1/entitlements?account="+accountID(n), ""); err != nil {
			return run, err
		} else if !strings.Contains(answer, `"export"`) {
			return run, fmt.Errorf("after a year of renewals, an account has %s", answer)
		}
	}
	return run, nil
}

func (d devProcess) call(ctx context.Context, method, path, body string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, d.URL+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+d.Key)
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	if err == nil && res.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s was answered with %s", path, answer)
	}
	return string(answer), err
}
