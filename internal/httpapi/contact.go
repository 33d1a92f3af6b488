package httpapi

func (a *api) contactRoutes() {}
