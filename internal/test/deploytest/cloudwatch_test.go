package deploytest

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// series names a metric, as "namespace name dimension=value". CloudWatch matches all of it or nothing.
type series string

type dimension struct{ Name, Value string }

type metricName struct {
	Namespace, MetricName string
	Dimensions            []dimension
}

func (m metricName) series() series {
	words := []string{m.Namespace, m.MetricName}
	for _, d := range m.Dimensions {
		words = append(words, d.Name+"="+d.Value)
	}
	return series(strings.Join(words, " "))
}

// query is one of an alarm's metrics, or its expression.
type query struct {
	ID, Expression string
	ReturnData     bool
	MetricStat     metricStat
}

type metricStat struct {
	Metric metricName
	Stat   string
	Period int
}

type alarm struct {
	metricName
	AlarmDescription, Statistic, ComparisonOperator, TreatMissingData string
	Period, EvaluationPeriods, DatapointsToAlarm                      int
	Threshold                                                         float64
	AlarmActions                                                      []string
	Metrics                                                           []query
}

func alarmsOf(t testing.TB, stack template) map[string]alarm {
	t.Helper()
	return ofType[alarm](t, stack, "AWS::CloudWatch::Alarm")
}

// section is the part of the runbook that the description names.
func (a alarm) section() string {
	_, rest, _ := strings.Cut(a.AlarmDescription, `See "`)
	section, _ := strings.CutSuffix(rest, `" in docs/operations.md.`)
	return section
}

// inputs gives the metrics that the alarm reads, by id, and the expression over them that it watches.
func (a alarm) inputs() (stats map[string]metricStat, expression string) {
	if len(a.Metrics) == 0 {
		return map[string]metricStat{"m": {a.metricName, a.Statistic, a.Period}}, "m"
	}
	stats = map[string]metricStat{}
	for _, q := range a.Metrics {
		if q.ReturnData {
			expression = q.Expression
		} else {
			stats[q.ID] = q.MetricStat
		}
	}
	return stats, expression
}

type point struct {
	at    time.Time
	value float64
}

// cloudWatch takes EMF lines, and evaluates alarms over windows that end now.
type cloudWatch struct {
	t      testing.TB
	mu     sync.Mutex
	points map[series][]point
	// deployed is when the stack was made. From then on SQS reports on the queue, which Lambda's polling keeps active.
	deployed time.Time
}

func (c *cloudWatch) put(s series, at time.Time, value float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.points[s] = append(c.points[s], point{at, value})
}

// Write takes one EMF line.
func (c *cloudWatch) Write(line []byte) (int, error) {
	fields := decode[map[string]json.RawMessage](c.t, line)
	header := decode[struct {
		Timestamp         int64
		CloudWatchMetrics []struct {
			Namespace  string
			Dimensions [][]string
			Metrics    []struct{ Name string }
		}
	}](c.t, fields["_aws"])
	for _, directive := range header.CloudWatchMetrics {
		for _, names := range directive.Dimensions {
			var dimensions []dimension
			for _, name := range names {
				dimensions = append(dimensions, dimension{name, decode[string](c.t, fields[name])})
			}
			for _, m := range directive.Metrics {
				c.put(metricName{directive.Namespace, m.Name, dimensions}.series(), time.UnixMilli(header.Timestamp), decode[float64](c.t, fields[m.Name]))
			}
		}
	}
	return len(line), nil
}

// datum is a period's value, or nil if it has none.
type datum = *float64

// statistic is a metric's value for the period that ended so many periods before now.
func (c *cloudWatch) statistic(m metricStat, now time.Time, periodsAgo int) (result datum) {
	period := time.Duration(m.Period) * time.Second
	end := now.Add(-time.Duration(periodsAgo) * period)
	if m.Metric.series() == queued && m.Stat == "SampleCount" && !end.Before(c.deployed) {
		return new(1.0)
	}
	for _, p := range c.points[m.Metric.series()] {
		switch {
		case p.at.After(end) || !p.at.After(end.Add(-period)):
		case result == nil:
			result = new(p.value)
		case m.Stat == "Sum":
			*result += p.value
		case m.Stat == "Maximum":
			*result = max(*result, p.value)
		default:
			c.t.Fatalf("these tests cannot work out the statistic %s", m.Stat)
		}
	}
	return result
}

// calculate works out metric math, whose syntax is Go's as far as the template uses it. It is
// stricter than CloudWatch: a sum or a comparison with a missing value is itself missing.
func (c *cloudWatch) calculate(node ast.Expr, inputs map[string]datum) datum {
	switch n := node.(type) {
	case *ast.Ident:
		if value, ok := inputs[n.Name]; ok {
			return value
		}
	case *ast.BasicLit:
		value, err := strconv.ParseFloat(n.Value, 64)
		must(c.t, err)
		return &value
	case *ast.BinaryExpr:
		switch x, y := c.calculate(n.X, inputs), c.calculate(n.Y, inputs); {
		case x == nil || y == nil:
			return nil
		case n.Op == token.ADD:
			return new(*x + *y)
		case n.Op == token.GTR && *x > *y:
			return new(1.0)
		case n.Op == token.GTR:
			return new(0.0)
		}
	case *ast.CallExpr:
		switch name, first := types.ExprString(n.Fun), c.calculate(n.Args[0], inputs); {
		case name == "FILL" && first != nil, name == "IF" && first == nil:
			return first
		case name == "FILL", name == "IF" && *first != 0:
			return c.calculate(n.Args[1], inputs)
		case name == "IF":
			return c.calculate(n.Args[2], inputs)
		}
	}
	c.t.Fatalf("these tests cannot work out %s", types.ExprString(node))
	return nil
}

func (c *cloudWatch) breached(a alarm, now time.Time) bool {
	if a.ComparisonOperator != "GreaterThanThreshold" {
		c.t.Fatalf("these tests cannot work out %s", a.ComparisonOperator)
	}
	stats, expression := a.inputs()
	parsed, err := parser.ParseExpr(expression)
	must(c.t, err)
	breaches := 0
	for periodsAgo := range a.EvaluationPeriods {
		inputs := map[string]datum{}
		for id, m := range stats {
			inputs[id] = c.statistic(m, now, periodsAgo)
		}
		if value := c.calculate(parsed, inputs); value == nil && a.TreatMissingData == "breaching" || value != nil && *value > a.Threshold {
			breaches++
		}
	}
	return breaches == a.EvaluationPeriods || a.DatapointsToAlarm > 0 && breaches >= a.DatapointsToAlarm
}

// ringing gives the runbook sections of the alarms that are breached, in order.
func (c *cloudWatch) ringing(alarms map[string]alarm, now time.Time) (sections []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for a := range maps.Values(alarms) {
		if c.breached(a, now) {
			sections = append(sections, a.section())
		}
	}
	slices.Sort(sections)
	return sections
}
