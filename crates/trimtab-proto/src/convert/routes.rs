use trimtab_control::Key;
use trimtab_control::routes::{Member, Route, Routes};

use crate::v1;

impl From<Routes> for v1::Routes {
    fn from(Routes { revision, full, routes, .. }: Routes) -> Self {
        Self { revision, full, routes: routes.into_iter().map(Into::into).collect(), standbys: None }
    }
}

impl From<v1::Routes> for Routes {
    fn from(set: v1::Routes) -> Self {
        build!(Self {
            revision: set.revision,
            full: set.full,
            routes: set.routes.into_iter().map(Into::into).collect()
        })
    }
}

impl From<Route> for v1::Route {
    fn from(Route { key, replicas, leader, epoch, .. }: Route) -> Self {
        let replicas = replicas.into_iter().map(Into::into).collect();
        Self { workload: key.workload().into(), partition: key.partition().into(), replicas, leader, epoch }
    }
}

impl From<v1::Route> for Route {
    fn from(route: v1::Route) -> Self {
        build!(Self {
            key: Key::new(&route.workload, &route.partition),
            replicas: route.replicas.into_iter().map(Into::into).collect(),
            leader: route.leader,
            epoch: route.epoch,
        })
    }
}

impl From<Member> for v1::Member {
    fn from(Member { host, endpoint, address, .. }: Member) -> Self {
        Self { host, endpoint, address }
    }
}

impl From<v1::Member> for Member {
    fn from(member: v1::Member) -> Self {
        build!(Self { host: member.host, endpoint: member.endpoint, address: member.address })
    }
}
