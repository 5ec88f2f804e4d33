package definition

import (
	"context"
	"fmt"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"example.com/weft/internal/engine/report"
	"example.com/weft/pkg/api"
)

// migrationDelay lets every API server hear of a new storage version. One that
// has not would store in the old one, after the migration has passed the object.
const migrationDelay = 5 * time.Second

// migration is the progress of rewriting a kind's instances in its storage version.
type migration struct {
	status    api.MigrationStatus
	notBefore time.Time
}

// migrate rewrites one page of instances while the CRD says that some may be stored
// in another version than the current one, and after the last page corrects the CRD.
// It returns the progress, or nil if there is nothing to do.
func (c *Controller) migrate(ctx context.Context, s *state, d snapshot) (*api.MigrationStatus, error) {
	if !d.crd.serves() || len(d.crd.storedVersions) < 2 || d.crd.object.Deleting {
		s.migration = nil
		return nil, nil
	}
	to, number := d.crd.storageVersion, d.history.Newest().Number
	if s.migration == nil || s.migration.status.To != to {
		s.migration = &migration{status: api.MigrationStatus{To: to}, notBefore: time.Now().Add(migrationDelay)}
		// With another revision, the storage version may have been away and back since.
		if saved := d.rgd.Status.Migration; saved != nil && saved.To == to && saved.Continue != "" && d.rgd.Status.LastIssuedRevision == number {
			s.migration = &migration{status: *saved}
		}
	}
	m := s.migration
	m.status.From = slices.DeleteFunc(slices.Clone(d.crd.storedVersions), func(version string) bool { return version == to })
	if wait := time.Until(m.notBefore); wait > 0 {
		if m.status.Total == 0 && s.served != nil && !c.Shards.isDivided() {
			m.status.Total = int64(len(s.served.Instances()))
		}
		c.queue.AddAfter(keyOf(d.rgd.Name), wait)
		return new(m.status), nil
	}

	resource := d.crd.kind.Resource()
	resource.Version = to
	var err error
	m.status, err = c.Storage.Migrate(ctx, resource, m.status)
	if err != nil {
		m.status.Message = "cannot list the instances: " + err.Error()
	}
	m.status.Message = report.Truncate(webhookPath.ReplaceAllString(m.status.Message, ""), c.MessageLength)
	switch {
	case err != nil:
	case m.status.Continue != "":
		c.wake(d.rgd.Name)
	case m.status.Failed > 0:
		m.notBefore = time.Now().Add(recheckVersions)
		c.queue.AddAfter(keyOf(d.rgd.Name), recheckVersions)
	default:
		if err = c.trimStoredVersions(ctx, s, d); err == nil {
			return nil, nil
		}
	}
	return new(m.status), err
}

// trimStoredVersions says that all instances are in the storage version. It fails if the CRD has changed since it was read.
func (c *Controller) trimStoredVersions(ctx context.Context, s *state, d snapshot) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := d.crd.object.Decode(&crd); err != nil {
		return err
	}
	crd.Status.StoredVersions = []string{d.crd.storageVersion}
	object, err := c.Client.UpdateStatus(ctx, d.crdRef(), &crd)
	if err != nil {
		return fmt.Errorf("cannot trim the storedVersions of CRD %s: %w", crd.Name, err)
	}
	c.Log.Info("migrated all instances", "definition", d.rgd.Name, "version", d.crd.storageVersion)
	s.migration = nil
	s.crd, err = readCRD(d, object)
	return err
}
