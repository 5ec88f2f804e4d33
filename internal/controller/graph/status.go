package graph

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"example.com/weft/internal/controller/owners"
	"example.com/weft/internal/engine"
	"example.com/weft/internal/engine/apply"
	"example.com/weft/internal/engine/report"
	"example.com/weft/internal/frontend"
	"example.com/weft/pkg/api"
)

func (p *pass) report(ctx context.Context, result engine.Result, failure error) error {
	// The lists may have grown since the pass began.
	status := report.StatusOfGraph(p.Object())
	found := report.GraphPass{Pass: result.Report(), Failed: failure != nil, Warnings: p.compiled.warnings}
	found.Generation, found.Now, found.Clean = p.Object().Generation, time.Now(), p.Clean(result)
	if err := p.compiled.err; err != nil {
		// A list of mistakes is longer than other messages, and holds no value from a Secret.
		found.Unaccepted, found.Undecided = report.Truncate(err.Error(), 8*p.MessageLength), errors.Is(err, owners.ErrLookup)
	}
	found.Warnings = report.Truncate(found.Warnings, 8*p.MessageLength)
	status.ObservedGeneration, status.Conditions = found.Generation, found.Conditions(status.Conditions)
	if p.applied != "" {
		status.AppliedServiceAccount = p.applied
	}

	update := owners.Status{Verdict: found.Verdict(), Previous: owners.StatusOf(p.Object()), Read: report.ReadGraph, IsKept: true}
	if found.Outcome != nil || found.Resources != nil {
		update.Resources = found.Graph(nil)
		status.Nodes, status.Record = update.Resources.Resources, update.Resources.Record
		status.Contributions = contributionsOf(result.Record, apply.NewOwner(frontend.GraphKind.GroupVersionKind, p.Object()), p.compiled.Program)
	}
	switch {
	case result.Finished:
		status.ManagedResources, status.Contributions = nil, nil
	case result.Outcome != nil:
		status.ManagedResources = managedResourcesOf(result, failure != nil, status.ManagedResources, p.compiled.Program)
	default:
		status.ManagedResources = slices.DeleteFunc(status.ManagedResources, removedBy(result))
	}
	update.Next = fieldsOf(status)
	return p.WriteStatus(ctx, update, result, failure)
}

func fieldsOf(status api.GraphObjectStatus) map[string]any {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&status) // a plain struct always converts
	return fields
}
