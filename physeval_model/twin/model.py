"""The MuJoCo model of a robot and a layout: what moves and collides, and nothing that is only seen."""

import functools
from typing import Any

import mujoco
import numpy as np
import urchin
from scipy.spatial import ConvexHull

from physeval_model.geometry.mesh import Mesh
from physeval_model.robot.robot import Robot
from physeval_model.twin.layout import Layout, Solid, Thing
from physeval_model.twin.room import TABLE, room_solids

MAX_TIMESTEP_S = 0.0042
GRIP_FORCE_N = 15.0
ROBOT_FRICTION = 0.9
TABLE_FRICTION = 0.2
ROLLING_FRICTION_M = 0.0008
MAX_HULL_VERTICES = 96

# Each joint is a rotor on a damped spring, and links weigh next to nothing. The joints therefore do not
# disturb each other, and the feed-forward is exact for any URDF, with or without inertias.
LINK_MASS_KG = 0.002
HINGE_STIFFNESS, HINGE_INERTIA = 270.0, 0.12
SLIDE_STIFFNESS, SLIDE_INERTIA = 5000.0, 0.4
ARM_DAMPING_RATIO = 1.5
"""Over 1, so that a hand that slips off what it pressed on does not whip."""

CUSHION = {"solimp": (0.0, 0.999, 0.0008, 0.5, 2), "margin": 0.00015}
"""Things meet what they lie on softly for the first 0.8 mm. On a hard contact, MuJoCo makes a pushed block hop."""

ROBOT, THINGS = 1, 2
"""Collision bits."""
GEOM_TYPES = {name: getattr(mujoco.mjtGeom, f"mjGEOM_{name.upper()}") for name in ("box", "cylinder", "sphere")}
VOLUMES = {"box": 8, "cylinder": 2 * np.pi, "sphere": 4 / 3 * np.pi}
"""With half sizes of 1."""


def substeps(robot: Robot) -> int:
    return int(np.ceil(robot.period_s / MAX_TIMESTEP_S))


def build_model(robot: Robot, layout: Layout) -> mujoco.MjModel:
    """Bodies are the robot's links, then the layout's bodies. Actuator i drives commanded joint i."""
    spec = _robot_spec(robot).copy()
    for solid in (TABLE, *room_solids()):
        _add_solid(spec.worldbody, solid, contype=0, conaffinity=THINGS, **CUSHION)
    # The robot meets a slippery copy of the table. On a rough one, a hand that presses and drags jams, then leaps.
    _add_solid(spec.worldbody, TABLE, contype=0, conaffinity=ROBOT, priority=2, friction=(TABLE_FRICTION, 0, 0))
    for thing in layout.bodies:
        _add_thing(spec, thing)
    return spec.compile()


def placement(T: np.ndarray) -> dict[str, np.ndarray]:
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, T[:3, :3].flatten())
    return {"pos": T[:3, 3], "quat": quaternion}


def geom_size(solid: Solid) -> np.ndarray:
    return solid.half_size_m if solid.shape == "box" else solid.half_size_m[[0, 2, 2]]


def _add_solid(body: mujoco.MjsBody, solid: Solid, **settings: Any) -> None:
    body.add_geom(type=GEOM_TYPES[solid.shape], size=geom_size(solid), **placement(solid.T_thing_solid), **settings)


def _add_thing(spec: mujoco.MjSpec, thing: Thing) -> None:
    body = spec.worldbody.add_body(name=f"thing/{thing.name}", **placement(thing.T_world_thing))
    body.add_freejoint()
    solids = thing.solids()
    volume = sum(solid.half_size_m.prod() * VOLUMES[solid.shape] for solid in solids)
    for solid in solids:
        _add_solid(
            body,
            solid,
            density=thing.mass_kg / volume,
            friction=(thing.friction, 0.002, ROLLING_FRICTION_M),
            # Without rolling friction, a cylinder on its side never stops.
            condim=6 if thing.shape in ("cylinder", "ball", "roll") else 3,
            **CUSHION,
        )


@functools.lru_cache(maxsize=16)
def _robot_spec(robot: Robot) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.option.timestep = robot.period_s / substeps(robot)
    # Under Euler, a block that is flicked into a spin gains energy without end.
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # An elliptic cone with stiff friction keeps a grasped thing from creeping.
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 30
    spec.option.tolerance, spec.option.iterations = 1e-7, 30
    # A thing that sleeps costs nothing, and is exactly still.
    spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP
    spec.option.sleep_tolerance = 3e-3
    spec.memory = 2**22
    geom = spec.default.geom
    # Hard enough that a stalled arm does not press a light block into the table.
    geom.solref, geom.solimp = (2 * MAX_TIMESTEP_S, 1), (0.98, 0.999, 0.0005, 0.5, 2)
    # The larger of two frictions applies, so the table leaves the choice to what lies on it.
    geom.friction = (0.1, 0.002, 0.0001)
    geom.contype, geom.conaffinity = THINGS, THINGS | ROBOT

    bodies: dict[str, mujoco.MjsBody] = {}
    joints = {joint.child: joint for joint in robot.urdf.joints}
    for name, meshes in zip(robot.link_names, robot.meshes, strict=True):
        joint = joints.get(name)
        parent, origin = (bodies[joint.parent], joint.origin) if joint else (spec.worldbody, np.eye(4))
        bodies[name] = body = parent.add_body(name=f"link/{name}", gravcomp=1, **placement(origin))
        body.explicitinertial, body.mass, body.inertia, body.ipos = True, LINK_MASS_KG, [1e-6] * 3, [0] * 3
        for visual, mesh in zip(robot.urdf.link_map[name].visuals, meshes, strict=True):
            _add_collider(spec, body, visual, mesh)
    for index in range(len(robot.joint_names)):
        _add_drive(spec, bodies, robot, index)
    return spec


def _add_collider(spec: mujoco.MjSpec, body: mujoco.MjsBody, visual: urchin.Visual, mesh: Mesh) -> None:
    """What collides is what is seen, so that contact can be learned from pictures. The robot does not hit itself."""
    # Its priority keeps a grasp as hard as the robot, whatever the thing's cushion.
    geom = body.add_geom(contype=ROBOT, conaffinity=0, priority=1, friction=(ROBOT_FRICTION, 0.002, 0.0001))
    shape = visual.geometry
    if shape.box is not None:
        geom.type, geom.size = GEOM_TYPES["box"], shape.box.size / 2
    elif shape.cylinder is not None:
        geom.type, geom.size = GEOM_TYPES["cylinder"], (shape.cylinder.radius, shape.cylinder.length / 2, 0)
    elif shape.sphere is not None:
        geom.type, geom.size = GEOM_TYPES["sphere"], (shape.sphere.radius, 0, 0)
    else:
        # A flat mesh has no hull until it is given some thickness.
        flat = np.linalg.matrix_rank(mesh.vertices - mesh.vertices[0], tol=1e-4) < 3
        points = (mesh.vertices[:, None] + 1e-3 * np.eye(4, 3)).reshape(-1, 3) if flat else mesh.vertices
        hull = spec.add_mesh(name=f"hull/{len(spec.meshes)}", maxhullvert=MAX_HULL_VERTICES)
        hull.uservert = points[ConvexHull(points).vertices].ravel()
        geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, hull.name
        return
    geom.pos, geom.quat = placement(visual.origin).values()


def _add_drive(spec: mujoco.MjSpec, bodies: dict[str, mujoco.MjsBody], robot: Robot, index: int) -> None:
    """The URDF joints that follow one commanded joint, tied together, and their actuator."""
    kinematics = robot.kinematics
    factors = kinematics.coupling[:, index]
    rows = np.flatnonzero(factors)
    lead = kinematics.urdf_joints[rows[0]]
    is_gripper = robot.joint_names[index] in robot.profile.grippers
    slides = is_gripper or lead.joint_type == "prismatic"
    stiffness, inertia = (SLIDE_STIFFNESS, SLIDE_INERTIA) if slides else (HINGE_STIFFNESS, HINGE_INERTIA)
    hard = {"solref": (2 * MAX_TIMESTEP_S, 1), "solimp": (0.995, 0.999, 0.001, 0.5, 2)}
    for row in rows:
        source = kinematics.urdf_joints[row]
        kind = mujoco.mjtJoint.mjJNT_SLIDE if source.joint_type == "prismatic" else mujoco.mjtJoint.mjJNT_HINGE
        joint = bodies[source.child].add_joint(name=source.name, type=kind, axis=source.axis)
        joint.armature = inertia / (factors @ factors)
        if is_gripper:
            joint.range = np.sort(factors[row] * np.array([robot.lower[index], robot.upper[index]]))
            joint.range += kinematics.offsets[row]
            joint.solref_limit, joint.solimp_limit = hard.values()
        if source is not lead:
            ratio = factors[row] / factors[rows[0]]
            tie = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=source.name, name2=lead.name, **hard)
            tie.data[:5] = kinematics.offsets[row] - ratio * kinematics.offsets[rows[0]], ratio, 0, 0, 0

    # The set-point is the integral of the control, so that it glides through a period's substeps.
    actuator = spec.add_actuator(target=lead.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    actuator.dyntype, actuator.biastype = mujoco.mjtDyn.mjDYN_INTEGRATOR, mujoco.mjtBias.mjBIAS_AFFINE
    actuator.gear[0], actuator.gainprm[0] = 1 / factors[rows[0]], stiffness
    rest = kinematics.offsets[rows[0]] / factors[rows[0]]
    damping = 2 * np.sqrt(stiffness * inertia) * (1 if is_gripper else ARM_DAMPING_RATIO)
    actuator.biasprm[:3] = stiffness * rest, -stiffness, -damping
    if is_gripper:
        actuator.forcerange = -GRIP_FORCE_N, GRIP_FORCE_N
