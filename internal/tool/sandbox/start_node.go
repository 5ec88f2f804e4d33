package sandbox

import (
	"context"
	"log/slog"

	"k8s.io/client-go/rest"
)

// StartNode gives the simulated node to a control plane that the caller runs. ctx bounds only the start.
func StartNode(ctx context.Context, config *rest.Config, log *slog.Logger) (stop func(), err error) {
	c, err := connect(config)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{}
	if err := s.simulate(ctx, c, Operators{}, log); err != nil {
		return nil, err
	}
	return s.Stop, nil
}
