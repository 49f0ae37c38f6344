//go:build clients && unix

package conformance_test

import (
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/client"
	"github.com/paidup-dev/paidup/client/sandboxtest"
)

// The benchmarks use the clients' default settings and real clocks, and each runs once whatever -benchtime says.

// benchCatalog gives every account as much as a typical answer has.
const benchCatalog = `
free: {projects: 1, seats: 1, library: true, searches: {credits: 20, every: month}}
plans:
  pro: {match: [prod_Pro], features: {export: true}}
`

// slow-paidup adds 10 ms to each table call, and says where it can be sent signals.
func init() {
	commands["slow-paidup"] = func() {
		must(0, os.WriteFile(os.Getenv("PID_FILE"), []byte(strconv.Itoa(os.Getpid())), 0o600))
		os.Args = append(os.Args, "--table-latency", "10ms")
		commands["paidup"]()
	}
}

// bench is a sandbox behind a front, for one client.
type bench struct {
	*testing.B
	client string
	box    *sandboxtest.Sandbox
	front  *front
	pid    int
}

func forEachClient(b *testing.B, run func(bench)) {
	for _, name := range slices.Sorted(maps.Keys(drivers)) {
		b.Run(name, func(b *testing.B) {
			catalog, pidFile, f := filepath.Join(b.TempDir(), "catalog.yaml"), filepath.Join(b.TempDir(), "pid"), startFront(b)
			must(0, os.WriteFile(catalog, []byte(benchCatalog), 0o600))
			b.Setenv("PID_FILE", pidFile)
			box := sandboxtest.Start(b, sandboxtest.Config{Command: "slow-paidup", Catalog: catalog, NotifyURL: f.url + "/notifications"})
			f.upstream, f.reuse = must(url.Parse(box.URL)), true
			run(bench{b, name, box, f, must(strconv.Atoi(string(must(os.ReadFile(pidFile)))))})
			b.ReportMetric(0, "ns/op")
		})
	}
}

// process starts a client in a process of its own.
func (b bench) process(config object) *driver {
	d, settings := startDriver(b, b.client), object{"url": b.front.url, "api_key": b.box.APIKey}
	maps.Copy(settings, config)
	b.do(d, "configure", settings)
	return d
}

func (b bench) do(d *driver, call string, with object) any {
	o := <-d.send(0, call, with)
	if o.Error != nil {
		b.Errorf("%s: %v", call, o.Error)
	}
	return o.Result
}

func user(n int) string { return "user_" + strconv.Itoa(n) }

// amount is what each take is for.
const amount = 3

// metered is what some processes accepted, and what the statement then says.
type metered struct{ seconds, accepted, charged float64 }

// meter gives an account some tokens, and has processes pump them. Each then closes its meter, or is killed.
func (b bench) meter(tokens int64, processes int, pump object, kill bool) (m metered) {
	must(b.box.Client.Grant(b.Context(), client.GrantRequest{Account: "ann", Features: &client.Allowances{"tokens": {Credits: tokens}}, Forever: true, Reason: "a benchmark"}))
	maps.Copy(pump, object{"meter": "m", "amount": amount})
	running, takes := make([]*driver, processes), make([]float64, processes)
	for i := range running {
		running[i] = b.process(nil)
		b.do(running[i], "meter", object{"meter": "m", "account": "ann", "feature": "tokens"})
	}
	var pumps sync.WaitGroup
	began := time.Now()
	for i, d := range running {
		pumps.Go(func() {
			if takes[i], _ = b.do(d, "pump", pump).(float64); kill {
				must(0, d.process.Kill())
			} else {
				b.do(d, "close", object{"meter": "m"})
			}
		})
	}
	pumps.Wait()
	m.seconds = time.Since(began).Seconds()
	for _, n := range takes {
		m.accepted += amount * n
	}
	if kill {
		b.box.Advance("2m")
	}
	var page client.Credits
	for more := true; more; more = page.Next != "" {
		page = *must(b.box.Client.Credits(b.Context(), "ann", "tokens", page.Next))
		for _, entry := range page.History {
			m.charged += float64(entry.Amount)
		}
	}
	if page.Held != 0 || float64(tokens-page.Balance) != m.charged || m.charged > m.accepted || !kill && m.charged < m.accepted {
		b.Errorf("the meters accepted %.0f of %d; the statement has %.0f, with %d left and %d held", m.accepted, tokens, m.charged, page.Balance, page.Held)
	}
	return m
}

func (b bench) reportPace(m metered) {
	b.ReportMetric(m.accepted/amount/m.seconds, "amounts/s")
	b.ReportMetric(float64(b.front.requests.Load())/m.seconds, "requests/s")
	b.ReportMetric(m.charged-m.accepted, "credits-astray")
}

// BenchmarkSharedMeter offers a little over 20,000 amounts a second, for a minute, from four processes.
func BenchmarkSharedMeter(b *testing.B) {
	forEachClient(b, func(b bench) { b.reportPace(b.meter(1e12, 4, object{"rate": 5100, "seconds": 60}, false)) })
}

// BenchmarkOneMeter takes as fast as one thread can.
func BenchmarkOneMeter(b *testing.B) {
	forEachClient(b, func(b bench) { b.reportPace(b.meter(1e12, 1, object{"seconds": 6}, false)) })
}

// BenchmarkDrainedMeter has four processes take from 300,000 tokens until each is refused.
func BenchmarkDrainedMeter(b *testing.B) {
	const tokens = 300_000
	forEachClient(b, func(b bench) {
		m := b.meter(tokens, 4, object{"rate": 5100, "seconds": 600}, false)
		b.ReportMetric(tokens-m.accepted, "credits-left")
		b.ReportMetric(float64(b.front.requests.Load()), "requests")
	})
}

// BenchmarkKilledMeter kills a process after 14 seconds of even use, and says how much of that use was never charged.
func BenchmarkKilledMeter(b *testing.B) {
	forEachClient(b, func(b bench) {
		m := b.meter(1e12, 1, object{"rate": 5000, "seconds": 14}, true)
		b.ReportMetric((m.accepted-m.charged)/m.accepted*m.seconds, "seconds-lost")
	})
}

// BenchmarkCachedCheck goes round 10,000 accounts, and gives the median and the best of 101 rounds, since a busy machine slows most of them.
// The cache's time is raised so that filling it does not outlast it.
func BenchmarkCachedCheck(b *testing.B) {
	const accounts, fillers, rounds = 10_000, 16, 101
	forEachClient(b, func(b bench) {
		d := b.process(object{"cache_ttl": 3600, "read_timeout": 60})
		var filling sync.WaitGroup
		for first := range fillers {
			filling.Go(func() {
				for n := first; n < accounts; n += fillers {
					b.do(d, "has", object{"account": user(n), "feature": "library"})
				}
			})
		}
		filling.Wait()
		for _, method := range []string{"has", "entitlements"} {
			times := convert[[]float64](b.do(d, "time_checks", object{"method": method, "feature": "library", "accounts": accounts, "rounds": rounds}))
			slices.Sort(times)
			b.ReportMetric(times[rounds/2], "ns/"+method+"-median")
			b.ReportMetric(times[0], "ns/"+method+"-best")
		}
		if n := b.front.requests.Load(); n != accounts {
			b.Errorf("%d requests for %d accounts", n, accounts)
		}
	})
}

// BenchmarkOutage sends 20 payers and a stranger through the gate, each five times a second for 12 seconds, after paidup dev is stopped or killed.
// The client talks straight to the sandbox, so no answer is ever fresh.
func BenchmarkOutage(b *testing.B) {
	const payers = 20
	for name, signal := range map[string]syscall.Signal{"hung": syscall.SIGSTOP, "killed": syscall.SIGKILL} {
		b.Run(name, func(b *testing.B) {
			forEachClient(b, func(b bench) {
				d := b.process(object{"url": b.box.URL})
				gate := func(n int) any { return b.do(d, "gate", object{"account": user(n), "feature": "export"}) }
				for n := range payers {
					if b.box.Buy(sandboxtest.Buy{Account: user(n), Plan: "pro"}); gate(n) != float64(http.StatusOK) {
						b.Fatal("a payer was refused before the outage")
					}
				}
				must(0, syscall.Kill(b.pid, signal))
				var mu sync.Mutex
				var waits []time.Duration
				var visitors sync.WaitGroup
				refused := 0
				for n := range payers + 1 {
					visitors.Go(func() {
						for end := time.Now().Add(12 * time.Second); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
							began := time.Now()
							status := gate(n)
							mu.Lock()
							if waits = append(waits, time.Since(began)); n < payers && status != float64(http.StatusOK) {
								refused++
							}
							mu.Unlock()
						}
					})
				}
				visitors.Wait()
				slices.Sort(waits)
				b.ReportMetric(float64(refused), "payers-refused")
				b.ReportMetric(waits[len(waits)/2].Seconds()*1000, "ms-median")
				b.ReportMetric(waits[len(waits)-1].Seconds()*1000, "ms-longest")
			})
		})
	}
}

// BenchmarkRefund times the way from a refund's notification to a closed gate, and gives the longest of 20.
func BenchmarkRefund(b *testing.B) {
	forEachClient(b, func(b bench) {
		d, longest := b.process(nil), time.Duration(0)
		for n := range 20 {
			expect := func(status float64) {
				if got := b.do(d, "gate", object{"account": user(n), "feature": "export"}); got != status {
					b.Fatalf("the gate answered %v; want %v", got, status)
				}
			}
			bought := b.box.Buy(sandboxtest.Buy{Account: user(n), Plan: "pro"})
			b.front.received()
			expect(http.StatusOK)
			b.box.Refund(bought.Purchase)
			began := time.Now()
			for _, notification := range b.front.received() {
				notification["secret"] = b.box.NotifySecret
				b.do(d, "notify", notification)
			}
			expect(http.StatusForbidden)
			longest = max(longest, time.Since(began))
		}
		b.ReportMetric(longest.Seconds()*1000, "ms-longest")
	})
}
