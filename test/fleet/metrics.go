package fleet

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics is one scrape.
type Metrics model.Vector

// Sum adds up the samples of a metric that have the given labels, as pairs of name and value.
func (m Metrics) Sum(name string, labels ...string) float64 {
	var sum float64
	for _, sample := range m.Select(name, labels...) {
		sum += float64(sample.Value)
	}
	return sum
}

// Select returns the samples of a metric that have the given labels, as pairs of name and value.
func (m Metrics) Select(name string, labels ...string) Metrics {
	labels = append([]string{model.MetricNameLabel, name}, labels...)
	return slices.DeleteFunc(slices.Clone(m), func(sample *model.Sample) bool {
		for pair := range slices.Chunk(labels, 2) {
			if string(sample.Metric[model.LabelName(pair[0])]) != pair[1] {
				return true
			}
		}
		return false
	})
}

// Metrics scrapes the API server.
func (s *Server) Metrics(ctx context.Context) (Metrics, error) {
	text, err := s.Clientset.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	return parseMetrics(text)
}

func parseMetrics(text []byte) (Metrics, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	return Metrics(samples), err
}
