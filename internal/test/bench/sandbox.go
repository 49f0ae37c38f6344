package bench

import (
	"context"
	"encoding/json"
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
	return nil
}

// devProcess is where a running paidup dev answers.
type devProcess struct {
	URL string `json:"url"`
	Key string `json:"api_key"`
}

// liveAYear starts a sandbox, has some customers subscribe, and advances a year.
func liveAYear(ctx context.Context, paidup, notifyURL string, customers int) (run sandboxRun, err error) {
	cmd := exec.CommandContext(ctx, paidup, "dev", "--empty", "--json", "--listen", "127.0.0.1:0", "--notify-url", notifyURL)
	cmd.Env, cmd.Stderr = []string{"AWS_EC2_METADATA_DISABLED=true"}, os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return run, err
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return run, err
	}
	defer func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // It says only that it was killed.
		if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
			run.peakBytes = usage.Maxrss << 10
		}
	}()
	var dev devProcess
	if err := json.NewDecoder(stdout).Decode(&dev); err != nil {
		return run, fmt.Errorf("start paidup dev: %w", err)
	}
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
