package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"example.com/weft/pkg/api"
)

const (
	defaultMaxInFlight = "10%"
	defaultDeadline    = 10 * time.Minute
)

// Mistake is something wrong in spec.rollout.List[Index].Field.
type Mistake struct {
	List  string
	Index int
	Field string
	Cause error
}

func (m Mistake) Error() string {
	return fmt.Sprintf("spec.rollout.%s[%d].%s: %v", m.List, m.Index, m.Field, m.Cause)
}

// Mistakes finds what admission cannot. The spec may be nil.
func Mistakes(spec *api.Rollout) []Mistake {
	_, mistakes := parse(cmp.Or(spec, &api.Rollout{}))
	return mistakes
}

// Validate returns Mistakes as one error.
func Validate(spec *api.Rollout) error {
	var err error
	for _, mistake := range Mistakes(spec) {
		err = errors.Join(err, mistake)
	}
	return err
}

// settings is a parsed api.Rollout.
type settings struct {
	// stages ends with one that matches every instance.
	stages   []labels.Selector
	windows  []window
	deadline time.Duration
}

func parse(spec *api.Rollout) (settings, []Mistake) {
	parsed := settings{deadline: cmp.Or(spec.ProgressDeadline, &metav1.Duration{Duration: defaultDeadline}).Duration}
	var mistakes []Mistake
	parsed.windows, mistakes = parseWindows(spec)
	for n, stage := range spec.Stages {
		selector, err := metav1.LabelSelectorAsSelector(&stage.Selector)
		if err != nil {
			mistakes = append(mistakes, Mistake{"stages", n, "selector", err})
		}
		parsed.stages = append(parsed.stages, selector)
	}
	parsed.stages = append(parsed.stages, labels.Everything())
	return parsed, mistakes
}

func (s settings) stageOf(instance Instance) int {
	return slices.IndexFunc(s.stages, func(selector labels.Selector) bool { return selector.Matches(instance.Labels) })
}

func maxInFlight(spec *api.Rollout, total int) int {
	// Admission has checked the form, and a value that slipped past it gives 1.
	limit, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(spec.MaxInFlight, new(intstr.FromString(defaultMaxInFlight))), total, false)
	return max(limit, 1)
}
