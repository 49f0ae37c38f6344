package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
)

// maxTries bounds how often a call is made while Stripe says that there are too many.
const maxTries = 5

// account is the Stripe that stories are played in.
type account struct {
	url, key string
	client   *http.Client
	// pause is the time between two looks at something that Stripe is working on.
	pause time.Duration
	// person, if there is one, returns once a task has been done.
	person func(context.Context, task)
}

// task is something that only a person can do, on the page of the object with an id.
type task struct{ id, url, instruction string }

// reply is a decoded answer.
type reply struct{ root any }

// at returns the value at a path such as lines.data.0.amount, as text. The last step may be #, for an array's length.
func (r reply) at(path string) string {
	value := r.root
	for step := range strings.SplitSeq(path, ".") {
		switch v := value.(type) {
		case map[string]any:
			value = v[step]
		case []any:
			if i, err := strconv.Atoi(step); step == "#" {
				value = len(v)
			} else if value = nil; err == nil && i < len(v) {
				value = v[i]
			}
		default:
			value = nil
		}
	}
	if value == nil {
		return "null"
	}
	return fmt.Sprint(value)
}

func (r reply) id() string { return r.at("id") }

// number returns the number at a path, or 0.
func (r reply) number(path string) int64 {
	n, _ := strconv.ParseInt(r.at(path), 10, 64)
	return n
}

// each returns the elements of the array at a path.
func (r reply) each(path string) (paths []string) {
	for i := range r.number(path + ".#") {
		paths = append(paths, fmt.Sprint(path, ".", i))
	}
	return paths
}

// refusal is an error that Stripe answered with.
type refusal struct {
	status        int
	call, message string
}

func (r *refusal) Error() string { return fmt.Sprintf("%s: %d %s", r.call, r.status, r.message) }

// call makes a request in an API version. fields are names and values by turns.
func (a account) call(ctx context.Context, version, method, path string, fields ...any) (reply, error) {
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fmt.Sprint(fields[i]), fmt.Sprint(fields[i+1]))
	}
	target, body := a.url+"/v1/"+path, form.Encode()
	if method != http.MethodPost && body != "" {
		target, body = target+"?"+body, ""
	}
	for try := 1; ; try++ {
		answer, status, err := a.send(ctx, version, method, target, body)
		switch {
		case err != nil, status == http.StatusOK:
			return answer, err
		case status != http.StatusTooManyRequests || try == maxTries:
			return answer, &refusal{status, method + " " + path, answer.at("error.message")}
		}
		if err := app.Sleep(ctx, a.pause); err != nil {
			return answer, err
		}
	}
}

func (a account) send(ctx context.Context, version, method, target, body string) (answer reply, status int, err error) {
	// A write that is under way is seen through, so that what it made is known and can be removed.
	req, err := http.NewRequestWithContext(context.WithoutCancel(ctx), method, target, strings.NewReader(body))
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return answer, 0, err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + a.key}, "Stripe-Version": {version}, "Content-Type": {"application/x-www-form-urlencoded"}}
	res, err := a.client.Do(req)
	if err != nil {
		return answer, 0, err
	}
	defer func() { _ = res.Body.Close() }()
	decoder := json.NewDecoder(res.Body)
	decoder.UseNumber()
	if err := decoder.Decode(&answer.root); err != nil {
		return answer, 0, fmt.Errorf("%s %s: %d, and not JSON: %w", method, target, res.StatusCode, err)
	}
	return answer, res.StatusCode, nil
}
