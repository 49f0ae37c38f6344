package deploytest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// oneOrMore is an IAM value, which may be a string or a list.
type oneOrMore []string

func (o *oneOrMore) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		text = fmt.Appendf(nil, "[%s]", text)
	}
	return json.Unmarshal(text, (*[]string)(o))
}

type statement struct {
	Effect           string
	Action, Resource oneOrMore
	// Condition is keyed by operator, then by condition key.
	Condition map[string]map[string]oneOrMore
}

// grant is one action on one resource, as a statement spells them.
type grant struct{ action, resource string }

// request is one thing that IAM is asked to allow. A call can need several.
type request struct {
	action, resource string
	context          map[string]string
}

func arn(service, resource string) string {
	return "arn:aws:" + service + ":us-east-1:123456789012:" + resource
}

// like matches as IAM does: * stands for any text.
func like(pattern, text string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text)
}

// role plays IAM for one function, and remembers which of its grants were used.
type role struct {
	t          testing.TB
	function   string
	statements []statement

	mu   sync.Mutex
	used []grant
}

// grantFor finds what allows a request. An action must be spelt out: a wildcard allows nothing here, and so shows up as unused.
func (r *role) grantFor(req request) (grant, bool) {
	for _, s := range r.statements {
		i := slices.IndexFunc(s.Resource, func(pattern string) bool { return like(pattern, req.resource) })
		if s.Effect == "Allow" && i >= 0 && slices.Contains(s.Action, req.action) && r.meets(s, req) {
			return grant{req.action, s.Resource[i]}, true
		}
	}
	return grant{}, false
}

func (r *role) meets(s statement, req request) bool {
	for operator, keys := range s.Condition {
		if operator != "StringEquals" && operator != "ForAllValues:StringLike" {
			r.t.Errorf("this test cannot work out the condition %s", operator)
		}
		for key, patterns := range keys {
			if !slices.ContainsFunc(patterns, func(pattern string) bool { return like(pattern, req.context[key]) }) {
				return false
			}
		}
	}
	return true
}

// need fails the test for each request that the role does not allow.
func (r *role) need(requests ...request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, req := range requests {
		if g, ok := r.grantFor(req); ok {
			r.used = append(r.used, g)
		} else {
			r.t.Errorf("%s needs %s on %s %v, and its role does not allow it", r.function, req.action, req.resource, req.context)
		}
	}
}

func (r *role) unused() (grants []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.statements {
		for _, action := range s.Action {
			for _, resource := range s.Resource {
				if !slices.Contains(r.used, grant{action, resource}) {
					grants = append(grants, action+" on "+resource)
				}
			}
		}
	}
	return grants
}

// check holds one call to AWS against the role, and leaves its body to be read again.
func (r *role) check(call *http.Request) {
	body, err := io.ReadAll(call.Body)
	var in input
	if err = cmp.Or(err, json.Unmarshal(body, &in)); err != nil {
		r.t.Errorf("%s made a call that this test cannot read: %v", r.function, err)
	}
	r.need(in.requests(cmp.Or(call.Header.Get("X-Amz-Target"), call.URL.Path))...)
	call.Body = io.NopCloser(bytes.NewReader(body))
}

// hostedBy asks for what Lambda itself does under a function's role: it writes the logs, and polls each queue.
func (r *role) hostedBy(logGroup string, queues ...string) {
	stream := strings.TrimSuffix(logGroup, "*") + "log-stream:any"
	r.need(request{action: "logs:CreateLogStream", resource: stream}, request{action: "logs:PutLogEvents", resource: stream})
	for _, queue := range queues {
		for _, action := range []string{"sqs:GetQueueAttributes", "sqs:ReceiveMessage", "sqs:DeleteMessage"} {
			r.need(request{action: action, resource: arn("sqs", queue)})
		}
	}
}

// input holds the fields, of any call, that say what it touches.
type input struct {
	TableName, IndexName, QueueURL, Name, FromEmailAddress string
	Key, Item                                              struct{ PK struct{ S string } }
	ExpressionAttributeValues                              map[string]struct{ S string }
	RequestItems                                           map[string]json.RawMessage
	TransactItems                                          []map[string]input
}

// partition is the one that a call reads or writes. A query names it in its condition.
func (in input) partition() string {
	return cmp.Or(in.Key.PK.S, in.Item.PK.S, in.ExpressionAttributeValues[":p"].S)
}

// requests says what IAM must allow for an operation.
func (in input) requests(operation string) (requests []request) {
	service, name, _ := strings.Cut(operation, ".")
	switch {
	case name == "TransactWriteItems":
		// A transaction is authorised by its inner actions: a Put by PutItem, a ConditionCheck by ConditionCheckItem.
		for _, item := range in.TransactItems {
			for action, inner := range item {
				requests = append(requests, inner.requests(service+"."+action+"Item")...)
			}
		}
		return requests
	case name == "BatchGetItem":
		for table := range in.RequestItems {
			requests = append(requests, request{action: "dynamodb:BatchGetItem", resource: arn("dynamodb", "table/"+table)})
		}
		return requests
	case strings.HasPrefix(service, "DynamoDB"):
		table := strings.TrimSuffix("table/"+in.TableName+"/index/"+in.IndexName, "/index/")
		return []request{{"dynamodb:" + name, arn("dynamodb", table), map[string]string{"dynamodb:LeadingKeys": in.partition()}}}
	case service == "AmazonSQS":
		return []request{{action: "sqs:" + strings.TrimSuffix(name, "Batch"), resource: arn("sqs", path.Base(in.QueueURL))}}
	case service == "AmazonSSM":
		return []request{{action: "ssm:" + name, resource: arn("ssm", "parameter"+in.Name)}}
	case operation == "/v2/email/outbound-emails":
		// As for an identity that has a default configuration set.
		from := map[string]string{"ses:FromAddress": in.FromEmailAddress}
		return []request{
			{"ses:SendEmail", arn("ses", "identity/"+in.FromEmailAddress), from}, {"ses:SendEmail", arn("ses", "configuration-set/default"), from},
		}
	}
	return []request{{action: operation}}
}
