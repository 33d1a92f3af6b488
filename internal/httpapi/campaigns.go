package httpapi

func (a *api) campaignRoutes() {}
