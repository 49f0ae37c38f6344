// Package rie runs a function's real binary under AWS's Lambda Runtime
// Interface Emulator, for the benchmarks and the test of what is deployed. It needs Linux.
package rie

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// patience bounds starting and stopping. It is only used up when something is wrong.
const patience = time.Minute

// Function is a running emulator. The binary itself starts at the first Invoke.
type Function struct {
	cmd  *exec.Cmd
	url  string
	stop context.CancelFunc
}

// Start runs bootstrap with env and Lambda's own variables, and none of this process's.
func Start(ctx context.Context, bootstrap string, timeout time.Duration, env []string, output io.Writer) (*Function, error) {
	addresses, err := freeAddresses(ctx)
	if err != nil {
		return nil, err
	}
	f := &Function{url: "http://" + addresses[0] + "/2015-03-31/functions/function/invocations"}
	ctx, f.stop = context.WithCancel(ctx)
	f.cmd = exec.CommandContext(ctx, "aws-lambda-rie", "--log-level", "error",
		"--runtime-interface-emulator-address", addresses[0], "--runtime-api-address", addresses[1], bootstrap)
	f.cmd.Env = append([]string{
		"AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=local", "AWS_SECRET_ACCESS_KEY=local", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE=128",
		"AWS_LAMBDA_FUNCTION_TIMEOUT=" + strconv.Itoa(int(timeout/time.Second)),
	}, env...)
	f.cmd.Stdout, f.cmd.Stderr = output, output
	// Asked to stop, the emulator takes the function with it.
	f.cmd.Cancel, f.cmd.WaitDelay = func() error { return f.cmd.Process.Signal(syscall.SIGTERM) }, patience
	if err := f.cmd.Start(); err != nil {
		f.stop()
		return nil, err
	}
	for _, address := range addresses {
		if err := awaitListener(ctx, address); err != nil {
			f.Stop()
			return nil, err
		}
	}
	return f, nil
}

func freeAddresses(ctx context.Context) (addresses [2]string, err error) {
	for i := range addresses {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return addresses, err
		}
		defer listener.Close()
		addresses[i] = listener.Addr().String()
	}
	return addresses, nil
}

func awaitListener(ctx context.Context, address string) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			return conn.Close()
		} else if time.Now().After(deadline) || ctx.Err() != nil {
			return fmt.Errorf("the emulator did not start: %w", err)
		}
	}
}

// Stop ends the emulator and the function, and waits for them.
func (f *Function) Stop() {
	f.stop()
	_ = f.cmd.Wait() // It was told to stop, so its exit status says nothing.
}

// Invoke gives the function an event and returns its result.
func (f *Function) Invoke(ctx context.Context, event []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, f.url, bytes.NewReader(event))
	if err != nil {
		return nil, err
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	result, err := io.ReadAll(res.Body)
	if err == nil && (res.StatusCode != http.StatusOK || bytes.HasPrefix(result, []byte(`{"error`))) {
		err = fmt.Errorf("the invocation failed with %d: %s", res.StatusCode, result)
	}
	return result, err
}

// Usage is what the function's own process has used so far, the emulator's left out.
type Usage struct {
	CPU time.Duration
	// PeakMemory is the most that has been resident, in bytes.
	PeakMemory int64
}

// Usage reads the function's process. It must have been invoked.
func (f *Function) Usage() (u Usage, err error) {
	pid := strings.TrimSpace(strings.Join(readAll(fmt.Sprintf("/proc/%d/task/*/children", f.cmd.Process.Pid)), ""))
	for _, thread := range readAll("/proc/" + pid + "/task/*/schedstat") {
		var running time.Duration
		if _, err := fmt.Sscan(thread, &running); err != nil {
			return u, err
		}
		u.CPU += running
	}
	_, peak, _ := strings.Cut(strings.Join(readAll("/proc/"+pid+"/status"), ""), "VmHWM:")
	if _, err := fmt.Sscan(peak, &u.PeakMemory); err != nil || u.CPU == 0 {
		return u, errors.New("the function's process could not be read in /proc")
	}
	u.PeakMemory <<= 10
	return u, nil
}

// readAll reads the files that match. One that has gone was a thread that has ended.
func readAll(pattern string) (texts []string) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		if text, err := os.ReadFile(path); err == nil {
			texts = append(texts, string(text))
		}
	}
	return texts
}
